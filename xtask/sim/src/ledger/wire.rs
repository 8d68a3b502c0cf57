//! Follows what clients send: who holds which delivery, and what has been said about it.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
    time::Duration,
};

use fairlane_core::{
    Message,
    protocol::{Call, ConnectionRequest, Request, Verdict},
};

use super::{Arrival, Certain, CopyId, Ledger};
use crate::scenario::QueueId;

pub(crate) type LinkId = usize;
pub(super) type ChannelId = (LinkId, u16);

/// A delivery that has not been settled.
#[derive(Clone)]
pub(super) struct Hold {
    pub(super) copy: CopyId,
    /// `None` for a get.
    pub(super) consumer: Option<String>,
    pub(super) seen_at: Duration,
    /// From then on the broker may have taken it back.
    pub(super) deadline: Duration,
    pub(super) attempts: Option<i64>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Subscription {
    pub(super) prefetch: u16,
    pub(super) auto_ack: bool,
    pub(super) cancelled: bool,
    /// Its queue, once it has had a delivery.
    pub(super) served_by: Option<QueueId>,
}

#[derive(Default)]
pub(super) struct Channel {
    /// Whether the broker has said that it is open. Until then, events are for its predecessor.
    pub(super) is_open: bool,
    prefetch: u16,
    pub(super) global_prefetch: u16,
    pub(super) subscriptions: BTreeMap<String, Subscription>,
    pub(super) holds: BTreeMap<u64, Hold>,
    pub(super) gets: VecDeque<Option<QueueId>>,
    /// The settlements that wait for a commit, on a transactional channel.
    uncommitted: Option<Vec<(u64, Verdict)>>,
    /// What each unanswered commit removes.
    pub(super) committing: VecDeque<Vec<CopyId>>,
}

#[derive(Default)]
pub(super) struct Connection {
    pub(super) channels: BTreeMap<u16, Channel>,
    /// What the broker has read, and may not have dealt with.
    unhandled: Vec<Unhandled>,
}

enum Unhandled {
    Settlement(Hold),
    Extension { channel: u16, tag: u64, deadline: Duration },
}

impl Ledger {
    pub(crate) fn open_link(&mut self) -> LinkId {
        self.links_opened += 1;
        self.connections.insert(self.links_opened, Connection::default());
        self.links_opened
    }

    pub(crate) fn end_link(&mut self, link: LinkId) {
        let Some(connection) = self.connections.remove(&link) else { return };
        self.log.trace(self.now(), format_args!("link {link} ends"));
        self.workers_lost += 1;
        for unhandled in connection.unhandled {
            if let Unhandled::Settlement(hold) = unhandled {
                self.doubt(hold.copy);
            }
        }
    }

    pub(crate) fn end_all_links(&mut self) {
        while let Some(&link) = self.connections.keys().next() {
            self.end_link(link);
        }
    }

    /// The broker has dealt with all that it has read from `link`.
    pub(crate) fn handled(&mut self, link: LinkId) {
        let (now, connection) = (self.now(), self.connections.get_mut(&link));
        for unhandled in connection.map(|it| mem::take(&mut it.unhandled)).unwrap_or_default() {
            match unhandled {
                Unhandled::Settlement(hold) if hold.deadline <= now => self.doubt(hold.copy),
                Unhandled::Settlement(_) => {}
                Unhandled::Extension { channel, tag, deadline } => {
                    let hold = self.channel((link, channel)).and_then(|it| it.holds.get_mut(&tag));
                    hold.into_iter()
                        .filter(|it| now < it.deadline)
                        .for_each(|it| it.deadline = deadline);
                }
            }
        }
    }

    /// Forgets what followed from a settlement that may have had no effect.
    fn doubt(&mut self, id: CopyId) {
        let copy = self.copy(id);
        (copy.gone, copy.certain) = (None, Certain::default());
    }

    /// Whether the last settlement of a copy may still be waiting in the broker while its
    /// delivery times out.
    pub(super) fn doubt_if_overdue(&mut self, id: CopyId) {
        let now = self.now();
        let mut unhandled = self.connections.values().flat_map(|it| &it.unhandled);
        if unhandled.any(|it| matches!(it, Unhandled::Settlement(hold) if hold.copy == id && hold.deadline <= now)) {
            self.doubt(id);
        }
    }

    pub(super) fn channel(&mut self, (link, number): ChannelId) -> Option<&mut Channel> {
        self.connections.get_mut(&link)?.channels.get_mut(&number)
    }

    pub(super) fn end_channel(&mut self, (link, number): ChannelId) {
        self.connections.get_mut(&link).map(|it| it.channels.remove(&number));
        self.workers_lost += 1;
    }

    pub(crate) fn request(&mut self, link: LinkId, request: &Request) {
        self.log.trace(self.now(), format_args!("link {link} > {request:?}"));
        match *request {
            Request::Publish { channel, ref message, .. } => self.publish((link, channel), message),
            Request::Settle { channel, tag, multiple, ref verdict } => {
                let Some(state) = self.channel((link, channel)) else { return };
                let tags =
                    if multiple { 0..=if tag == 0 { u64::MAX } else { tag } } else { tag..=tag };
                let settled = state.holds.range(tags).map(|(tag, _)| (*tag, verdict.clone()));
                let settled: Vec<_> = settled.collect();
                match &mut state.uncommitted {
                    Some(uncommitted) => uncommitted.extend(settled),
                    None => drop(self.settle((link, channel), settled)),
                }
            }
            Request::Extend { channel, tag, by } => {
                let deadline = self.now() + by;
                let hold = self.channel((link, channel)).and_then(|it| it.holds.get_mut(&tag));
                if let Some(hold) = hold.filter(|hold| hold.deadline != Duration::MAX) {
                    hold.deadline = hold.deadline.min(deadline);
                    self.unhandled(link, Unhandled::Extension { channel, tag, deadline });
                }
            }
            Request::Call { channel, ref call, .. } => self.call((link, channel), call),
            Request::Connection(ref it) if matches!(**it, ConnectionRequest::Close(_)) => {
                self.end_link(link)
            }
            Request::Connection(_) | Request::Refused { .. } => {}
        }
    }

    fn unhandled(&mut self, link: LinkId, what: Unhandled) {
        self.connections.entry(link).or_default().unhandled.push(what);
    }

    fn publish(&mut self, channel: ChannelId, message: &Message) {
        let Some(job) = self.identify(message.body()) else { return };
        self.log.trace(self.now(), format_args!("job {job} arrives: {:?}", self.accounts[job].job));
        self.arrivals += 1;
        let arrival = Arrival { channel, number: self.arrivals, at: self.now(), life: self.life };
        match self.scenario.queue_named(message.routing_key()) {
            Some(queue) if !self.accounts[job].job.queues.contains(&queue) => {
                self.copy((job, queue)).republished = true;
            }
            _ if self.accounts[job].arrival.replace(arrival).is_some() => {
                self.violation(format!("duplicate: the client sent job {job} twice"));
            }
            _ => {}
        }
    }

    fn call(&mut self, id @ (link, number): ChannelId, call: &Call) {
        let scenario = self.scenario.clone();
        let queue_named = |name: &str| scenario.queue_named(name.as_bytes());
        match call {
            Call::OpenChannel => {
                self.connections
                    .get_mut(&link)
                    .map(|it| it.channels.insert(number, Channel::default()));
            }
            Call::CloseChannel => self.end_channel(id),
            Call::Consume(consume) => {
                let key = (link, number, consume.tag.to_string());
                self.consumers.extend(queue_named(&consume.queue).map(|queue| (key, queue)));
            }
            _ => {}
        }
        let Some(channel) = self.channel(id) else { return };
        match *call {
            Call::Qos { prefetch, global: true } => channel.global_prefetch = prefetch,
            Call::Qos { prefetch, global: false } => {
                (channel.prefetch, channel.global_prefetch) = (prefetch, 0)
            }
            Call::Consume(ref consume) => {
                let (prefetch, auto_ack) = (channel.prefetch, consume.auto_ack);
                let subscription = Subscription { prefetch, auto_ack, ..Subscription::default() };
                channel.subscriptions.insert(consume.tag.to_string(), subscription);
            }
            Call::Cancel(ref tag) => {
                channel.subscriptions.entry(tag.to_string()).and_modify(|it| it.cancelled = true);
            }
            Call::Get { ref queue, .. } => channel.gets.push_back(queue_named(queue)),
            Call::SelectTransactions | Call::Rollback => channel.uncommitted = Some(Vec::new()),
            Call::Commit => {
                let settlements = channel.uncommitted.replace(Vec::new()).unwrap_or_default();
                let removed = self.settle(id, settlements);
                if let Some(channel) = self.channel(id) {
                    channel.committing.push_back(removed);
                }
            }
            _ => {}
        }
    }

    /// Carries out settlements, and returns the copies that they are certain to remove.
    fn settle(&mut self, channel: ChannelId, settlements: Vec<(u64, Verdict)>) -> Vec<CopyId> {
        let mut removed = Vec::new();
        for (tag, verdict) in settlements {
            let Some(hold) = self.channel(channel).and_then(|it| it.holds.remove(&tag)) else {
                continue;
            };
            self.judge_settlement(&hold, &verdict);
            let has_timeout = hold.deadline != Duration::MAX;
            removed
                .extend((self.copy(hold.copy).gone.is_some() && !has_timeout).then_some(hold.copy));
            if self.now() < hold.deadline {
                self.unhandled(channel.0, Unhandled::Settlement(hold));
            }
        }
        removed
    }
}
