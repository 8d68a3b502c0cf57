//! Sorting the broker's events to the parts that act on them.

use std::ops::ControlFlow;

use fairlane_core::protocol::{
    Call, ChannelNumber, ConnectionEvent, ConnectionRequest, Event, Fault, MethodId, Notice, Reply,
    ReplyCode, Request,
};

use super::{
    channel::ChannelId,
    inbox::Parcel,
    state::{Phase, Session},
};
use crate::error::Error;

/// How often a connection is tried again because the broker still keeps an exclusive queue for
/// the one that was lost. With the default backoff, that outlasts two heartbeats of a minute.
const MAX_LOCKOUTS: u32 = 40;

impl Session {
    /// Acts on a batch of events. Breaks with the reason if the connection is over.
    pub(crate) fn handle(&mut self, events: &mut Vec<Event>) -> ControlFlow<Error> {
        events.drain(..).try_for_each(|event| self.handle_one(event))?;
        self.drain_backlog();
        ControlFlow::Continue(())
    }

    #[inline]
    fn handle_one(&mut self, event: Event) -> ControlFlow<Error> {
        match event {
            Event::Deliver { channel, consumer, tag, redelivered, message } => {
                match self.numbers.channel(channel) {
                    Some(ChannelId::REQUESTS) => drop(self.respond(message)),
                    Some(id) => self.deliver(id, &consumer, Parcel { tag, redelivered, message }),
                    None => {}
                }
            }
            Event::Confirm { channel, sequence, multiple, accepted } => {
                if let Some(id) = self.numbers.channel(channel) {
                    self.confirmed(id, sequence, multiple, accepted);
                }
            }
            Event::Return { channel, message } => {
                if let Some(id) = self.numbers.channel(channel) {
                    self.returned(id, message);
                }
            }
            Event::Reply { channel, reply } => self.on_reply(channel, *reply)?,
            Event::Notice { channel, notice } => self.on_notice(channel, *notice)?,
            Event::Connection(event) => self.on_connection_event(*event)?,
        }
        ControlFlow::Continue(())
    }

    fn on_reply(&mut self, number: ChannelNumber, reply: Reply) -> ControlFlow<Error> {
        let closes = reply == Reply::Done(Call::CloseChannel.method());
        match self.numbers.channel(number) {
            None if closes => self.numbers.release(number),
            // When both ends close at once, this can come after the number has been used again.
            Some(_) if closes => {}
            None => {}
            Some(id) => {
                let opening = self.channels[id.0].opening.as_mut();
                let Some(errand) = opening.and_then(|open| open.unanswered.pop_front()) else {
                    return ControlFlow::Break(Error::unexpected("reply"));
                };
                self.complete(id, errand, reply);
                self.advance(id);
                self.resume_if_restored();
            }
        }
        ControlFlow::Continue(())
    }

    fn on_notice(&mut self, number: ChannelNumber, notice: Notice) -> ControlFlow<Error> {
        match (notice, self.numbers.channel(number)) {
            (Notice::Closed(fault), id) => {
                if self.phase != Phase::Leaving {
                    self.outbox.push(Request::call(number, Call::CloseChannelOk));
                }
                self.numbers.release(number);
                if let Some(id) = id {
                    return self.on_channel_closed(id, fault);
                }
            }
            (Notice::Cancelled(tag), Some(id)) => self.cancelled_by_broker(id, &tag),
            (Notice::Terms { consumer, terms }, Some(id)) => self.set_terms(id, &consumer, terms),
            (Notice::Reclaim { consumer, count }, Some(id)) => self.reclaim(id, &consumer, count),
            (_, None) => {}
        }
        ControlFlow::Continue(())
    }

    fn on_channel_closed(&mut self, id: ChannelId, fault: Fault) -> ControlFlow<Error> {
        let restoring = matches!(self.phase, Phase::Restoring(_));
        if restoring && fault.code == ReplyCode::RESOURCE_LOCKED && self.lockouts < MAX_LOCKOUTS {
            self.lockouts += 1;
            return ControlFlow::Break(fault.into());
        }
        let refused_publish = fault.method == MethodId::PUBLISH;
        self.interrupt(id, &fault.into(), refused_publish);
        self.advance(id);
        self.resume_if_restored();
        ControlFlow::Continue(())
    }

    fn on_connection_event(&mut self, event: ConnectionEvent) -> ControlFlow<Error> {
        match event {
            ConnectionEvent::Blocked(reason) => {
                tracing::warn!(?reason, "the broker has blocked publishers");
                self.set_blocked(Some(reason));
            }
            ConnectionEvent::Unblocked => self.set_blocked(None),
            ConnectionEvent::Close(fault) => {
                self.outbox = vec![ConnectionRequest::CloseOk.into()];
                return ControlFlow::Break(fault.into());
            }
            ConnectionEvent::CloseOk if self.phase == Phase::Leaving => {
                return ControlFlow::Break(Error::Closed);
            }
            _ => return ControlFlow::Break(Error::unexpected("event on the connection")),
        }
        ControlFlow::Continue(())
    }
}
