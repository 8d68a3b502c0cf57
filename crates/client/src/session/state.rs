//! The session's data, and the steps that all of its jobs share.

use std::{
    collections::BTreeMap,
    mem,
    task::{Poll, Waker},
    time::Instant,
};

use fairlane_core::{
    Message, Name,
    encoding::EncodingError,
    protocol::{Call, Consume, Reply, Request, arguments},
};
use slab::Slab;

use super::{
    channel::{Channel, ChannelId, Errand, Mode, Opening, Purpose, Receipt},
    confirms::Outgoing,
    inbox::{Inbox, Parcel},
    numbers::Numbers,
    tickets::{Ticket, Tickets},
    topology::Topology,
};
use crate::{
    error::{Error, Result},
    status::{Status, StatusBoard},
    support::Support,
    wake::{Waiter, Wakeups},
};

/// What logging in has shown of the broker and the link.
#[derive(Clone, Copy, Default)]
pub(crate) struct Greeting {
    pub(crate) support: Support,
    pub(crate) channel_max: u16,
    pub(crate) max_properties_len: usize,
}

impl Greeting {
    /// Refuses what cannot be split across frames, and does not fit in one.
    pub(super) fn check_len(&self, what: &'static str, len: usize, overhead: usize) -> Result<()> {
        let max = self.max_properties_len.saturating_sub(overhead);
        if len <= max { Ok(()) } else { Err(EncodingError::TooLong { what, len, max }.into()) }
    }
}

pub(crate) enum Answer {
    Done,
    Reply(Reply),
    Got(Receipt, Parcel),
    /// Another client's direct reply.
    Response(Message),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Offline,
    /// This many declarations are still to be repeated. Only the control channel works.
    Restoring(usize),
    Online,
    /// The broker has been told goodbye.
    Leaving,
}

pub(crate) struct Session {
    pub(super) phase: Phase,
    /// Why nothing new is accepted, once the client is closing or has ended.
    pub(super) refusal: Option<Error>,
    pub(super) greeting: Greeting,
    pub(super) blocked: Option<String>,
    pub(super) status: StatusBoard,
    pub(super) topology: Topology,
    /// How many connections in a row have been given up because a queue was still locked.
    pub(super) lockouts: u32,

    pub(super) channels: Slab<Channel>,
    pub(super) numbers: Numbers,
    pub(super) inboxes: Slab<Inbox>,
    pub(super) answers: Tickets<Result<Answer>>,
    /// The serial number in the correlation id of each request that awaits a direct reply.
    pub(super) requests: BTreeMap<Ticket, u64>,
    /// Failed deliveries to be requeued later, for a broker that cannot delay them itself.
    pub(super) held: BTreeMap<(Instant, Receipt), ChannelId>,

    pub(super) outcomes: Tickets<Result<()>>,
    /// Publishes that cannot be sent yet, in order.
    pub(super) backlog: BTreeMap<u64, (ChannelId, Ticket, Outgoing)>,
    pub(super) unconfirmed_bytes: usize,

    pub(super) outbox: Vec<Request>,
    pub(super) driver: Waiter,
    pub(super) wakeups: Wakeups,
    serial: u64,
}

impl Session {
    pub(crate) fn new() -> Self {
        let built_in = [
            (ChannelId::CONTROL, Mode::Plain),
            (ChannelId::PUBLISH, Mode::Confirms),
            (ChannelId::REQUESTS, Mode::Requests),
            (ChannelId::UNCONFIRMED, Mode::Plain),
        ];
        Self {
            phase: Phase::Offline,
            refusal: None,
            greeting: Greeting::default(),
            blocked: None,
            status: StatusBoard::new(),
            topology: Topology::default(),
            lockouts: 0,
            channels: built_in
                .map(|(id, mode)| (id.0, Channel::new(mode, 0)))
                .into_iter()
                .collect(),
            numbers: Numbers::default(),
            inboxes: Slab::new(),
            answers: Tickets::new(),
            requests: BTreeMap::new(),
            held: BTreeMap::new(),
            outcomes: Tickets::new(),
            backlog: BTreeMap::new(),
            unconfirmed_bytes: 0,
            outbox: Vec::new(),
            driver: Waiter::default(),
            wakeups: Wakeups::default(),
            serial: 0,
        }
    }

    /// The tasks that have something to do now, the driver among them if it has requests to send.
    #[inline]
    pub(crate) fn take_wakeups(&mut self) -> Option<Wakeups> {
        if !self.outbox.is_empty() {
            self.wakeups.wake(&mut self.driver);
        }
        (!self.wakeups.is_empty()).then(|| mem::take(&mut self.wakeups))
    }

    pub(crate) fn support(&self) -> Support {
        self.greeting.support
    }

    pub(crate) fn current_name(&self, queue: &Name) -> Name {
        self.topology.current_name(queue)
    }

    pub(crate) fn status(&self) -> Status {
        self.status.current().clone()
    }

    pub(crate) fn watch(&mut self) -> usize {
        self.status.watch()
    }

    pub(crate) fn poll_status(&mut self, watcher: usize, waker: &Waker) -> Poll<Option<Status>> {
        self.status.poll_change(watcher, waker, &mut self.wakeups)
    }

    pub(crate) fn unwatch(&mut self, watcher: usize) {
        self.status.unwatch(watcher, &mut self.wakeups);
    }

    pub(crate) fn add_channel(&mut self, mode: Mode, global_prefetch: u16) -> ChannelId {
        ChannelId(self.channels.insert(Channel::new(mode, global_prefetch)))
    }

    #[inline]
    pub(crate) fn check_accepting(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    pub(super) fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// Opens the channel if need be. Requests can follow at once, since the broker keeps order.
    #[inline]
    pub(super) fn open(&mut self, id: ChannelId) -> Result<&mut Opening> {
        if self.channels[id.0].opening.is_none() {
            self.set_up(id)?;
        }
        Ok(self.channels[id.0].opening.as_mut().expect("it has just been opened"))
    }

    #[cold]
    fn set_up(&mut self, id: ChannelId) -> Result<()> {
        let (number, serial) = (self.numbers.assign(id)?, self.next_serial());
        let channel = &mut self.channels[id.0];
        channel.opening = Some(Opening { number, serial, ..Opening::default() });
        let calls = match channel.mode {
            Mode::Plain => vec![],
            Mode::Confirms => vec![Call::SelectConfirms],
            Mode::Transactions => vec![Call::SelectTransactions],
            Mode::Requests => {
                let queue = Name::from_static(arguments::REPLY_TO_QUEUE);
                let replies = Consume { queue, auto_ack: true, ..Consume::default() };
                vec![Call::SelectConfirms, Call::Consume(replies)]
            }
        };
        for call in [Call::OpenChannel].into_iter().chain(calls) {
            self.send(id, call, Purpose::Setup);
        }
        Ok(())
    }

    /// Sends a call now, if the channel is open.
    pub(super) fn send(&mut self, id: ChannelId, call: Call, purpose: Purpose) {
        if let Some(opening) = &mut self.channels[id.0].opening {
            self.outbox.push(Request::call(opening.number, self.topology.addressed(call.clone())));
            opening.unanswered.push_back(Errand { call, purpose });
        }
    }

    /// Closes a channel that nobody can use any more, once it has finished what it began.
    pub(super) fn close_if_done(&mut self, id: ChannelId) {
        let channel = &self.channels[id.0];
        let holds_nothing = channel.opening.as_ref().is_none_or(|opening| opening.held == 0);
        if channel.retired
            && channel.is_quiet()
            && holds_nothing
            && let Some(Opening { number, .. }) = self.channels.remove(id.0).opening
        {
            self.numbers.begin_closing(number);
            self.outbox.push(Request::call(number, Call::CloseChannel));
        }
    }

    pub(crate) fn retire(&mut self, id: ChannelId) {
        self.channels[id.0].retired = true;
        self.close_if_done(id);
    }
}
