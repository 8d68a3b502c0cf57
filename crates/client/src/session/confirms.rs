//! Matching the broker's confirms and returns to a channel's publishes.

use std::collections::VecDeque;

use fairlane_core::{Message, Properties, Table};

use super::tickets::Ticket;
use crate::error::{Error, Result};

/// A message on its way to the broker.
pub(crate) struct Outgoing {
    pub(crate) message: Message,
    /// Whether it is an error if no queue takes it.
    pub(crate) mandatory: bool,
    /// Whether it has a delay that only Fairlane would honour.
    pub(crate) delayed: bool,
}

pub(super) struct Unconfirmed {
    pub(super) ticket: Ticket,
    pub(super) message: Message,
    mandatory: bool,
    returned: bool,
}

impl Unconfirmed {
    pub(super) fn outcome(self, accepted: bool) -> Result<()> {
        match (self.returned, accepted) {
            (true, _) => Err(Error::Unroutable(self.message)),
            (false, true) => Ok(()),
            (false, false) => Err(Error::Nacked),
        }
    }
}

#[derive(Default)]
pub(super) struct Confirms {
    /// Publishes in order, with a gap where one was confirmed early. The first is never a gap.
    window: VecDeque<Option<Unconfirmed>>,
    /// How many have left the window.
    passed: u64,
    /// The sequence number of the latest that was returned.
    last_returned: u64,
}

impl Confirms {
    pub(super) fn is_empty(&self) -> bool {
        self.window.is_empty()
    }

    /// How many publishes the channel has had.
    pub(super) fn total(&self) -> u64 {
        self.passed + self.window.len() as u64
    }

    pub(super) fn push(&mut self, ticket: Ticket, outgoing: &Outgoing) {
        let (message, mandatory) = (outgoing.message.clone(), outgoing.mandatory);
        self.window.push_back(Some(Unconfirmed { ticket, message, mandatory, returned: false }));
    }

    /// Hands over each publish that a confirm means.
    pub(super) fn confirm(&mut self, sequence: u64, multiple: bool, each: impl FnMut(Unconfirmed)) {
        let end = if multiple && sequence == 0 { self.window.len() } else { self.count(sequence) };
        let start = if multiple { 0 } else { self.count(sequence.saturating_sub(1)) };
        self.window.range_mut(start..end).filter_map(Option::take).for_each(each);
        let gaps = self.window.iter().take_while(|publish| publish.is_none()).count();
        self.window.drain(..gaps);
        self.passed += gaps as u64;
    }

    /// Finds the publish that a return means. A return has no sequence number, but returns come
    /// in order, so it is the next with the same content.
    pub(super) fn mark_returned(&mut self, returned: &Message) {
        let start = self.count(self.last_returned);
        let mut candidates = (start..self.window.len()).filter_map(|index| {
            let publish = self.window[index].as_ref().filter(|publish| publish.mandatory)?;
            same_address_and_body(&publish.message, returned).then_some((index, &publish.message))
        });
        // If the broker has rewritten the properties, the address and body must do.
        let exact = candidates.clone().find(|(_, sent)| same_properties(sent, returned));
        if let Some((index, _)) = exact.or_else(|| candidates.next())
            && let Some(publish) = &mut self.window[index]
        {
            publish.returned = true;
            self.last_returned = self.passed + index as u64 + 1;
        }
    }

    pub(super) fn into_unconfirmed(self) -> Vec<Unconfirmed> {
        self.window.into_iter().flatten().collect()
    }

    /// How much of the window is at or before `sequence`.
    fn count(&self, sequence: u64) -> usize {
        sequence.saturating_sub(self.passed).min(self.window.len() as u64) as usize
    }
}

fn same_address_and_body(sent: &Message, returned: &Message) -> bool {
    let (sent, returned) = (sent.parts(), returned.parts());
    (sent.exchange, sent.routing_key, sent.body)
        == (returned.exchange, returned.routing_key, returned.body)
}

/// A broker may sort the headers, and it removes `BCC`.
fn same_properties(sent: &Message, returned: &Message) -> bool {
    fn normalised(message: &Message) -> Properties {
        let properties = message.properties();
        let headers = properties.headers.iter().flat_map(Table::iter);
        let mut headers: Vec<_> = headers.filter(|(name, _)| *name != "BCC").collect();
        headers.sort_by_key(|(name, _)| *name);
        let headers = headers.into_iter().map(|(name, value)| (name, value.clone())).collect();
        Properties { headers: Some(headers), ..properties }
    }
    sent.parts().properties == returned.parts().properties
        || normalised(sent) == normalised(returned)
}
