//! Calls and their answers.

use std::task::{Poll, Waker};

use fairlane_core::{
    Message,
    protocol::{Call, Reply},
};

use super::{
    channel::{ChannelId, Errand, Purpose, Receipt},
    inbox::Parcel,
    state::{Answer, Phase, Session},
    tickets::Ticket,
};
use crate::error::{Error, Result};

/// Room in a frame for all of a call but its arguments: three names and some flags.
const CALL_OVERHEAD: usize = 800;

impl Session {
    pub(crate) fn call(&mut self, id: ChannelId, call: Call) -> Result<Ticket> {
        self.check_call(&call)?;
        let ticket = self.answers.issue();
        self.enqueue(id, Errand { call, purpose: Purpose::Answer(ticket) });
        Ok(ticket)
    }

    /// A ticket that is answered once all that was sent on the channel has reached the broker, or
    /// the channel has closed.
    pub(crate) fn barrier(&mut self, id: ChannelId) -> Ticket {
        let ticket = self.answers.issue();
        if self.channels[id.0].opening.is_some() {
            let call = Call::Flow { active: true };
            self.enqueue(id, Errand { call, purpose: Purpose::Barrier(ticket) });
        } else {
            self.answer(id, ticket, Ok(Answer::Done));
        }
        ticket
    }

    /// A ticket for a direct reply, and the correlation id that the reply must have.
    pub(crate) fn expect_response(&mut self) -> Result<(Ticket, String)> {
        self.check_accepting()?;
        let (ticket, serial) = (self.answers.issue(), self.next_serial());
        self.requests.insert(ticket, serial);
        Ok((ticket, format!("{}.{serial}", ticket.0)))
    }

    pub(crate) fn poll_answer(&mut self, ticket: Ticket, waker: &Waker) -> Poll<Result<Answer>> {
        self.answers.poll(ticket, waker, &mut self.wakeups)
    }

    /// Gives up on an answer. A call that has not been sent never is.
    pub(crate) fn abandon_answer(&mut self, id: ChannelId, ticket: Ticket) {
        let unsent = &mut self.channels[id.0].unsent;
        let place = unsent.iter().position(|errand| errand.purpose.ticket() == Some(ticket));
        if place.and_then(|place| unsent.remove(place)).is_some()
            || self.requests.remove(&ticket).is_some()
        {
            self.answers.void(ticket, &mut self.wakeups);
        } else if let Some(Ok(Answer::Got(receipt, _))) =
            self.answers.abandon(ticket, &mut self.wakeups)
        {
            self.give_back(id, receipt);
        }
    }

    pub(super) fn check_call(&self, call: &Call) -> Result<()> {
        self.check_accepting()?;
        let arguments = match call {
            Call::DeclareQueue(queue) => {
                self.support().check_queue(&queue.arguments)?;
                &queue.arguments
            }
            Call::DeclareExchange(exchange) => &exchange.arguments,
            Call::Bind(binding) | Call::Unbind(binding) => &binding.arguments,
            Call::Consume(consume) => &consume.arguments,
            _ => return Ok(()),
        };
        let mut encoded = Vec::new();
        arguments.encode(&mut encoded)?;
        self.greeting.check_len("the table of arguments", encoded.len(), CALL_OVERHEAD)
    }

    pub(super) fn enqueue(&mut self, id: ChannelId, errand: Errand) {
        self.channels[id.0].unsent.push_back(errand);
        self.advance(id);
    }

    /// Sends whichever of a channel's calls may go now.
    pub(super) fn advance(&mut self, id: ChannelId) {
        let usable = match self.phase {
            Phase::Online => true,
            Phase::Restoring(_) => id == ChannelId::CONTROL,
            Phase::Offline | Phase::Leaving => false,
        };
        while usable && let Some(errand) = self.channels[id.0].next_errand() {
            match self.open(id) {
                Ok(_) => {
                    if let Purpose::Subscribe(tag) = &errand.purpose {
                        self.prepare_subscription(id, tag);
                    }
                    self.send(id, errand.call, errand.purpose);
                }
                Err(error) => self.fail(id, errand.purpose, &error),
            }
        }
        self.close_if_done(id);
    }

    /// Acts on the reply to a call.
    pub(super) fn complete(&mut self, id: ChannelId, errand: Errand, reply: Reply) {
        let Some(opening) = &mut self.channels[id.0].opening else { return };
        match (errand.purpose, reply) {
            (Purpose::Answer(ticket), Reply::Got { tag, redelivered, message, .. }) => {
                opening.unsettled.insert(tag);
                let receipt = Receipt { opening: opening.serial, tag };
                let parcel = Parcel { tag, redelivered, message };
                self.answer(id, ticket, Ok(Answer::Got(receipt, parcel)));
            }
            (Purpose::Answer(ticket) | Purpose::Barrier(ticket), reply) => {
                self.topology.record(errand.call, &reply);
                self.answer(id, ticket, Ok(Answer::Reply(reply)));
            }
            (Purpose::Commit(ticket), _) => {
                let unroutable = opening.returned.take().map(Error::Unroutable);
                self.answer(id, ticket, unroutable.map_or(Ok(Answer::Done), Err));
            }
            (Purpose::Arrivals(count), _) => self.confirmed(id, count, true, true),
            (Purpose::Restore(Some(first_name)), Reply::Queue { name, .. }) => {
                self.topology.rename(first_name, name);
                self.count_restored();
            }
            (Purpose::Restore(_), _) => self.count_restored(),
            (Purpose::Subscribe(tag), _) => self.subscribed(id, &tag),
            (Purpose::Setup | Purpose::Pause, _) => {}
        }
    }

    /// Ends a call that will get no reply.
    pub(super) fn fail(&mut self, id: ChannelId, purpose: Purpose, error: &Error) {
        match purpose {
            Purpose::Answer(ticket) => self.answer(id, ticket, Err(error.clone())),
            Purpose::Barrier(ticket) => self.answer(id, ticket, Ok(Answer::Done)),
            Purpose::Commit(ticket) if self.phase == Phase::Offline => {
                self.answer(id, ticket, Err(error.outcome_unknown()));
            }
            Purpose::Commit(ticket) => self.answer(id, ticket, Err(error.clone())),
            Purpose::Restore(_) if self.phase == Phase::Offline => {}
            Purpose::Restore(_) => {
                tracing::warn!(%error, "a queue, exchange or binding could not be restored");
                self.count_restored();
            }
            Purpose::Subscribe(tag) => self.end_subscription(id, &tag, Some(error.clone())),
            Purpose::Setup | Purpose::Pause | Purpose::Arrivals(_) => {}
        }
    }

    /// Hands a direct reply to its request, if that still waits.
    pub(super) fn respond(&mut self, response: Message) -> Option<()> {
        let correlation_id = response.properties().correlation_id?;
        let (ticket, serial) = correlation_id.split_once('.')?;
        let ticket = Ticket(ticket.parse().ok()?);
        if *self.requests.get(&ticket)? == serial.parse::<u64>().ok()? {
            self.requests.remove(&ticket);
            self.answer(ChannelId::REQUESTS, ticket, Ok(Answer::Response(response)));
        }
        Some(())
    }

    pub(super) fn answer(&mut self, id: ChannelId, ticket: Ticket, answer: Result<Answer>) {
        let unwanted = self.answers.resolve(ticket, answer, &mut self.wakeups);
        if let Some(Ok(Answer::Got(receipt, _))) = unwanted {
            self.give_back(id, receipt);
        }
    }

    fn count_restored(&mut self) {
        if let Phase::Restoring(left) = &mut self.phase {
            *left -= 1;
        }
    }
}
