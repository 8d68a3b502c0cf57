//! Publishes, from waiting for room in the window to their confirms.

use std::task::{Poll, Waker};

use fairlane_core::{
    Message,
    protocol::{Call, PUBLISH_WINDOW, Request, Verdict, weight},
};

use super::{
    channel::{ChannelId, Mode, Purpose, Receipt},
    confirms::{Confirms, Outgoing},
    state::{Phase, Session},
    tickets::Ticket,
};
use crate::error::{Error, Result};

/// Publishers that have filled the window wait until this much is left in it. Otherwise they would
/// be woken, and write, for every confirm.
const RESUME_AT: usize = PUBLISH_WINDOW / 4 * 3;

/// A publish that the session has taken on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Posted {
    ticket: Ticket,
    /// Its place in the backlog, if it had to wait.
    place: Option<u64>,
}

impl Posted {
    pub(crate) fn had_to_wait(self) -> bool {
        self.place.is_some()
    }
}

impl Session {
    pub(crate) fn publish(&mut self, id: ChannelId, outgoing: Outgoing) -> Result<Posted> {
        self.check_accepting()?;
        self.check_outgoing(&outgoing)?;
        if self.backlog.is_empty()
            && let Some(id) = self.passage(id, &outgoing.message)
        {
            self.open(id)?;
            let ticket = self.outcomes.issue();
            self.transmit(id, ticket, outgoing);
            return Ok(Posted { ticket, place: None });
        }
        let (ticket, place) = (self.outcomes.issue(), self.next_serial());
        self.backlog.insert(place, (id, ticket, outgoing));
        Ok(Posted { ticket, place: Some(place) })
    }

    /// Ready once the publish has left the backlog, with its error if that is known by then.
    pub(crate) fn poll_sent(&mut self, posted: Posted, waker: &Waker) -> Poll<Result<()>> {
        if posted.place.is_some_and(|place| self.backlog.contains_key(&place)) {
            return self.poll_outcome(posted, waker);
        }
        Poll::Ready(self.outcomes.peek(posted.ticket).cloned().unwrap_or(Ok(())))
    }

    pub(crate) fn poll_outcome(&mut self, posted: Posted, waker: &Waker) -> Poll<Result<()>> {
        self.outcomes.poll(posted.ticket, waker, &mut self.wakeups)
    }

    /// Gives up on an outcome. A publish that has not been sent never is.
    pub(crate) fn abandon_outcome(&mut self, posted: Posted) {
        if posted.place.and_then(|place| self.backlog.remove(&place)).is_some() {
            self.outcomes.void(posted.ticket, &mut self.wakeups);
            self.drain_backlog();
        } else {
            self.outcomes.abandon(posted.ticket, &mut self.wakeups);
        }
    }

    /// Sends a whole transaction, or nothing if publishers must wait.
    pub(crate) fn commit(
        &mut self,
        id: ChannelId,
        publishes: &[Outgoing],
        settlements: &[(Receipt, Verdict)],
    ) -> Result<Option<Ticket>> {
        self.check_accepting()?;
        publishes.iter().try_for_each(|outgoing| self.check_outgoing(outgoing))?;
        if settlements.iter().any(|(receipt, _)| self.is_stale(id, *receipt)) {
            return Err(Error::StaleTransaction);
        }
        if self.phase != Phase::Online || (self.blocked.is_some() && !publishes.is_empty()) {
            return Ok(None);
        }
        let channel = self.open(id)?.number;
        self.outbox.extend(publishes.iter().map(|Outgoing { message, mandatory, .. }| {
            Request::Publish { channel, mandatory: *mandatory, message: message.clone() }
        }));
        for (receipt, verdict) in settlements {
            self.send_verdict(id, *receipt, verdict.clone());
        }
        let ticket = self.answers.issue();
        self.send(id, Call::Commit, Purpose::Commit(ticket));
        Ok(Some(ticket))
    }

    #[inline]
    fn check_outgoing(&self, outgoing: &Outgoing) -> Result<()> {
        if outgoing.delayed {
            self.support().require_extensions("delays without a delayed exchange")?;
        }
        let len = outgoing.message.parts().properties.len();
        self.greeting.check_len("the list of headers and properties", len, 0)
    }

    /// The channel on which a message for `id` can go now, if it need not wait.
    #[inline]
    fn passage(&self, id: ChannelId, message: &Message) -> Option<ChannelId> {
        let used = self.unconfirmed_bytes;
        let fits = used == 0 || used + weight(message) <= PUBLISH_WINDOW;
        let is_busy = |id: ChannelId| !self.channels[id.0].is_quiet();
        match id {
            _ if !fits || self.phase != Phase::Online || self.blocked.is_some() => None,
            // Only one of these two is in use at a time, so that their messages keep one order.
            ChannelId::PUBLISH if is_busy(ChannelId::UNCONFIRMED) => None,
            ChannelId::UNCONFIRMED if is_busy(ChannelId::PUBLISH) => Some(ChannelId::PUBLISH),
            _ => Some(id),
        }
    }

    /// Unconfirmed publishes count against the window too, until a call behind them is answered.
    pub(super) fn ask_for_arrivals(&mut self) {
        if let Some(opening) = &self.channels[ChannelId::UNCONFIRMED.0].opening
            && opening.unanswered.is_empty()
            && !opening.confirms.is_empty()
        {
            let purpose = Purpose::Arrivals(opening.confirms.total());
            self.send(ChannelId::UNCONFIRMED, Call::Flow { active: true }, purpose);
        }
    }

    #[inline]
    fn transmit(&mut self, id: ChannelId, ticket: Ticket, outgoing: Outgoing) {
        let opening = self.channels[id.0].opening.as_mut().expect("the caller has opened it");
        opening.confirms.push(ticket, &outgoing);
        let Outgoing { message, mandatory, .. } = outgoing;
        self.unconfirmed_bytes += weight(&message);
        self.outbox.push(Request::Publish { channel: opening.number, mandatory, message });
    }

    pub(super) fn drain_backlog(&mut self) {
        if self.unconfirmed_bytes > RESUME_AT {
            return;
        }
        while let Some((_, (id, _, next))) = self.backlog.first_key_value()
            && let Some(id) = self.passage(*id, &next.message)
            && let Some((_, (_, ticket, outgoing))) = self.backlog.pop_first()
        {
            // Checked again, since this may be another broker than the one it was meant for.
            match self.check_outgoing(&outgoing).and_then(|()| self.open(id).map(drop)) {
                Ok(()) => {
                    self.transmit(id, ticket, outgoing);
                    self.outcomes.nudge(ticket, &mut self.wakeups);
                }
                Err(error) => self.fail_publish(ticket, error),
            }
        }
    }

    pub(super) fn confirmed(&mut self, id: ChannelId, sequence: u64, multiple: bool, taken: bool) {
        let Some(opening) = &mut self.channels[id.0].opening else { return };
        opening.confirms.confirm(sequence, multiple, |publish| {
            self.unconfirmed_bytes -= weight(&publish.message);
            self.outcomes.resolve(publish.ticket, publish.outcome(taken), &mut self.wakeups);
        });
        self.close_if_done(id);
    }

    pub(super) fn returned(&mut self, id: ChannelId, message: Message) {
        let channel = &mut self.channels[id.0];
        match (&mut channel.opening, channel.mode) {
            (Some(opening), Mode::Transactions) => opening.returned = Some(message),
            (Some(opening), _) => opening.confirms.mark_returned(&message),
            (None, _) => {}
        }
    }

    /// Ends publishes whose channel has closed. If one of them was `refused` and it is the only
    /// one, its outcome is known.
    pub(super) fn cut_off(&mut self, confirms: Confirms, cause: &Error, refused: bool) {
        let publishes = confirms.into_unconfirmed();
        let known = refused && publishes.len() == 1;
        let error = if known { cause.clone() } else { cause.outcome_unknown() };
        for publish in publishes {
            self.unconfirmed_bytes -= weight(&publish.message);
            self.fail_publish(publish.ticket, error.clone());
        }
    }

    pub(super) fn fail_publish(&mut self, ticket: Ticket, error: Error) {
        self.outcomes.resolve(ticket, Err(error), &mut self.wakeups);
    }
}
