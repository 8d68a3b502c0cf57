//! Gaining a connection, losing it, and closing.

use std::{
    mem,
    task::{Poll, Waker},
    time::Instant,
};

use fairlane_core::protocol::{ConnectionRequest, Fault, Request};

use super::{
    channel::{ChannelId, Purpose},
    numbers::Numbers,
    state::{Greeting, Phase, Session},
};
use crate::{error::Error, status::Status};

/// What the driver must attend to, besides the link.
pub(crate) struct Turn {
    /// When to call [`Session::requeue_due`].
    pub(crate) due: Option<Instant>,
    pub(crate) closing: bool,
    /// Whether all that was declared has been restored.
    pub(crate) online: bool,
}

impl Session {
    /// Starts on a new connection, by declaring again what was declared before.
    pub(crate) fn connected(&mut self, greeting: Greeting) {
        self.greeting = greeting;
        self.numbers = Numbers::up_to(greeting.channel_max);
        let unsent = &mut self.channels[ChannelId::CONTROL.0].unsent;
        let waiting = mem::replace(unsent, self.topology.restoration().collect());
        self.phase = Phase::Restoring(unsent.len());
        unsent.extend(waiting);
        self.advance(ChannelId::CONTROL);
        self.resume_if_restored();
    }

    pub(super) fn resume_if_restored(&mut self) {
        if self.phase == Phase::Restoring(0) {
            (self.phase, self.lockouts) = (Phase::Online, 0);
            self.channel_ids().into_iter().for_each(|id| self.advance(id));
            self.announce_online();
            self.drain_backlog();
        }
    }

    pub(super) fn set_blocked(&mut self, reason: Option<String>) {
        self.blocked = reason;
        if self.phase == Phase::Online {
            self.announce_online();
        }
    }

    fn announce_online(&mut self) {
        let status = self.blocked.clone().map_or(Status::Connected, Status::Blocked);
        self.status.announce(status, &mut self.wakeups);
    }

    /// Moves the requests that are ready to `batch`, and parks the driver until there are more.
    pub(crate) fn take_turn(&mut self, batch: &mut Vec<Request>, driver: &Waker) -> Turn {
        self.ask_for_arrivals();
        let closing = self.refusal.is_some();
        if closing && self.is_ready_to_leave() {
            self.interrupt_all(Phase::Leaving, &Error::Closed);
            self.outbox.push(ConnectionRequest::Close(Fault::goodbye()).into());
        }
        match batch.is_empty() {
            true => mem::swap(batch, &mut self.outbox),
            false => batch.append(&mut self.outbox),
        }
        let _: Poll<()> = self.wakeups.park(&mut self.driver, driver);
        let due = self.held.first_key_value().map(|((due, _), _)| *due);
        Turn { due, closing, online: self.phase == Phase::Online }
    }

    fn is_ready_to_leave(&self) -> bool {
        self.phase == Phase::Online
            && self.backlog.is_empty()
            && self.channels.iter().all(|(_, channel)| channel.is_quiet())
    }

    /// Stops the consumers and takes on nothing new. The driver then finishes what has begun.
    pub(crate) fn begin_closing(&mut self) {
        if self.refusal.is_some() {
            return;
        }
        self.refusal = Some(Error::Closed);
        for id in self.channel_ids() {
            let subscriptions = self.channels[id.0].subscriptions.iter();
            let consumers: Vec<_> = subscriptions.map(|(tag, s)| (s.inbox, tag.clone())).collect();
            consumers.iter().for_each(|(inbox, tag)| self.unsubscribe(id, *inbox, tag));
        }
        self.wakeups.wake(&mut self.driver);
    }

    pub(crate) fn poll_closing(&mut self, driver: &Waker) -> Poll<()> {
        match self.refusal {
            Some(_) => Poll::Ready(()),
            None => self.wakeups.park(&mut self.driver, driver),
        }
    }

    /// Ends what was under way on a connection that is gone. What has not been sent waits for
    /// the next one.
    pub(crate) fn disconnected(&mut self, cause: Error) {
        self.go_offline(&cause);
        self.status.announce(Status::Reconnecting(cause), &mut self.wakeups);
    }

    /// Ends everything, for good. Only the first call counts.
    pub(crate) fn end(&mut self, cause: Error) {
        if matches!(self.status.current(), Status::Closed(_)) {
            return;
        }
        self.go_offline(&cause);
        for id in self.channel_ids() {
            for errand in mem::take(&mut self.channels[id.0].unsent) {
                self.fail(id, errand.purpose, &cause);
            }
        }
        for (_, ticket, _) in mem::take(&mut self.backlog).into_values() {
            self.fail_publish(ticket, cause.clone());
        }
        self.fail_requests(&cause);
        self.refusal = Some(cause.clone());
        self.wakeups.wake(&mut self.driver);
        self.status.announce(Status::Closed(cause), &mut self.wakeups);
    }

    fn go_offline(&mut self, cause: &Error) {
        self.interrupt_all(Phase::Offline, cause);
        self.outbox.clear();
        self.blocked = None;
    }

    fn interrupt_all(&mut self, phase: Phase, cause: &Error) {
        self.phase = phase;
        self.numbers = Numbers::default();
        self.held.clear();
        for id in self.channel_ids() {
            self.interrupt(id, cause, false);
            self.close_if_done(id);
        }
    }

    /// Ends what was under way on a channel that has closed.
    pub(super) fn interrupt(&mut self, id: ChannelId, cause: &Error, refused_publish: bool) {
        let offline = self.phase == Phase::Offline;
        let channel = &mut self.channels[id.0];
        let Some(opening) = channel.opening.take() else { return };
        let (moot, waiting): (Vec<_>, Vec<_>) =
            channel.unsent.drain(..).partition(|errand| match errand.purpose {
                Purpose::Barrier(_) => true,
                Purpose::Restore(_) => offline,
                _ => false,
            });
        channel.unsent = waiting.into();
        self.interrupt_subscriptions(id, cause, offline);
        for errand in opening.unanswered.into_iter().chain(moot) {
            if !matches!(errand.purpose, Purpose::Subscribe(_)) {
                self.fail(id, errand.purpose, cause);
            }
        }
        self.cut_off(opening.confirms, cause, refused_publish);
        if id == ChannelId::REQUESTS {
            self.fail_requests(&cause.outcome_unknown());
        }
    }

    fn fail_requests(&mut self, error: &Error) {
        for ticket in mem::take(&mut self.requests).into_keys() {
            self.answer(ChannelId::REQUESTS, ticket, Err(error.clone()));
        }
    }

    fn channel_ids(&self) -> Vec<ChannelId> {
        self.channels.iter().map(|(id, _)| ChannelId(id)).collect()
    }
}
