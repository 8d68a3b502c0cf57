//! Who holds a queue's messages.

use std::fmt;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::span::Span;
use crate::{
    Name, Now,
    engine::{
        Engine,
        entry::Entry,
        ids::ChannelId,
        peers::unacked::Outstanding,
        queue::{
            Queue,
            consumers::{Consumer, Holds, Pace},
        },
    },
    policy::ConsumerId,
    protocol::DeliveryTag,
};

/// How many deliveries one slice of a listing looks through before it stops.
const SLICE_COST: usize = 65_536;
/// What a consumer costs by itself, on the same scale.
const CONSUMER_COST: usize = 256;

/// What a consumer is doing, or what keeps it from getting more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Activity {
    /// It holds nothing.
    Idle,
    /// It holds something, and has room for more.
    Working,
    /// It holds as much as its prefetch allows.
    AtPrefetch,
    /// Its channel's consumers together hold as much as their global prefetch allows.
    ChannelFull,
    /// A delivery was taken back from it, and it has not settled that yet.
    Overdue,
    /// It is not reading what has been sent to it.
    NotReading,
    /// Messages that were lost with a worker are being retried one at a time.
    Isolating,
    /// Another is the queue's single active consumer.
    Standby,
    /// It is cancelled, and has yet to settle what it holds.
    Cancelled,
    /// It is no consumer, but a channel that took messages with `basic.get`.
    Fetching,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Idle => "idle",
            Self::Working => "working",
            Self::AtPrefetch => "at prefetch",
            Self::ChannelFull => "channel full",
            Self::Overdue => "overdue",
            Self::NotReading => "not reading",
            Self::Isolating => "isolating",
            Self::Standby => "standby",
            Self::Cancelled => "cancelled",
            Self::Fetching => "fetching",
        })
    }
}

/// One consumer at one moment, or one channel that holds what it fetched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConsumerSummary {
    /// Its queue.
    pub queue: Name,
    /// Its number, which its queue never uses again.
    pub id: u64,
    /// Its tag; empty if it fetches.
    pub tag: Name,
    /// What its connection calls itself.
    pub connection: Option<String>,
    /// Where its connection comes from.
    pub peer: String,
    /// Who its connection logged in as.
    pub user: String,
    /// The number of its channel.
    pub channel: u16,
    /// What it is doing.
    pub activity: Activity,
    /// The messages that it holds.
    pub unacked: u32,
    /// The most that it may hold; 0 means no limit.
    pub prefetch: u16,
    /// The messages that all its channel's consumers hold.
    pub channel_unacked: u32,
    /// The most that they may hold; 0 means no limit.
    pub channel_prefetch: u16,
    /// The messages that it has been sent.
    pub delivered: u64,
    /// How long it has held its oldest message.
    pub held_for: Option<Span>,
    /// Whether it holds messages and has finished none yet, or none for unusually long.
    pub stalled: bool,
}

/// A consumer, or a channel that holds what it fetched.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    pub(super) serial: u64,
    pub(super) channel: ChannelId,
    pub(super) consumer: Option<(ConsumerId, &'a Consumer)>,
    pub(super) unacked: u32,
    pub(super) pace: Pace,
}

/// One unacked message.
pub(super) struct Held<'a> {
    pub(super) holder: Holder<'a>,
    pub(super) tag: DeliveryTag,
    pub(super) delivery: &'a Outstanding,
    pub(super) entry: &'a Entry,
}

impl Queue {
    pub(super) fn holders(&self) -> impl Iterator<Item = Holder<'_>> {
        let consumers = self.consumers.iter().map(|(id, _)| self.consuming(id));
        consumers.chain(self.consumers.fetchers.keys().map(|&channel| self.fetching(channel)))
    }

    fn consuming(&self, id: ConsumerId) -> Holder<'_> {
        let consumer @ Consumer { state, channel, standing, .. } = &self.consumers[id];
        let (serial, unacked, pace) = (standing.serial, state.unacked, standing.pace);
        Holder { serial, channel: *channel, consumer: Some((id, consumer)), unacked, pace }
    }

    fn fetching(&self, channel: ChannelId) -> Holder<'_> {
        let it = &self.consumers.fetchers[&channel];
        Holder { serial: it.serial, channel, consumer: None, unacked: it.unacked, pace: it.pace }
    }
}

impl Engine {
    /// Adds a queue's next few consumers, after the first `skip`, to `summaries`.
    /// Returns how many it added, which is 0 only at the end.
    pub fn consumer_slice(
        &self,
        now: Now,
        name: &str,
        skip: usize,
        summaries: &mut Vec<ConsumerSummary>,
    ) -> Option<usize> {
        let (queue, before, mut cost) = (self.queue_named(name)?, summaries.len(), 0);
        for holder in queue.holders().skip(skip) {
            summaries.push(self.describe_holder(queue, holder, now, &mut cost));
            cost += CONSUMER_COST;
            if cost >= SLICE_COST {
                break;
            }
        }
        Some(summaries.len() - before)
    }

    pub(super) fn describe_holder(
        &self,
        queue: &Queue,
        holder: Holder<'_>,
        now: Now,
        cost: &mut usize,
    ) -> ConsumerSummary {
        let channel = &self.peers.channels[holder.channel];
        let session = &self.peers.connections[channel.address.connection].session;
        let consumer = holder.consumer.map(|(_, consumer)| consumer);
        let oldest = (holder.unacked > 0).then(|| {
            let held = self.held_on(queue, holder.channel).inspect(|_| *cost += 1);
            held.flatten().find(|held| held.holder.serial == holder.serial)
        });
        ConsumerSummary {
            queue: queue.declaration.name.clone(),
            id: holder.serial,
            tag: consumer.map(|it| it.tag.clone()).unwrap_or_default(),
            connection: session.name.clone(),
            peer: session.peer.to_string(),
            user: session.user.clone(),
            channel: channel.address.number,
            activity: self.activity(holder),
            unacked: holder.unacked,
            prefetch: consumer.map_or(0, |it| it.state.prefetch),
            channel_unacked: channel.credit.unacked,
            channel_prefetch: channel.credit.prefetch,
            delivered: consumer.map_or(holder.unacked.into(), |it| it.standing.delivered),
            held_for: oldest.flatten().map(|held| Span(now.time.since(held.delivery.sent_at))),
            stalled: holder.unacked > 0 && holder.pace.is_stalled(now.time),
        }
    }

    pub(super) fn activity(&self, holder: Holder<'_>) -> Activity {
        let Some((_, Consumer { state, standing, .. })) = holder.consumer else {
            return Activity::Fetching;
        };
        let shares_full = !state.auto_ack && self.peers.channels[holder.channel].credit.is_full();
        match standing.holds {
            _ if standing.cancelled => Activity::Cancelled,
            holds if holds.contains(Holds::STANDBY) => Activity::Standby,
            holds if holds.contains(Holds::OVERDUE) => Activity::Overdue,
            holds if holds.intersects(Holds::DRAINING | Holds::ISOLATED) => Activity::Isolating,
            _ if state.is_full() => Activity::AtPrefetch,
            _ if shares_full => Activity::ChannelFull,
            holds if holds.contains(Holds::LINK_FULL) => Activity::NotReading,
            _ if state.unacked > 0 => Activity::Working,
            _ => Activity::Idle,
        }
    }

    /// A channel's deliveries, oldest first. Those that are not `queue`'s are `None`, so that a
    /// caller can bound its work.
    pub(super) fn held_on<'a>(
        &'a self,
        queue: &'a Queue,
        channel: ChannelId,
    ) -> impl Iterator<Item = Option<Held<'a>>> {
        self.peers.channels[channel].unacked.iter().map(move |(tag, delivery)| {
            let entry = delivery.entry.as_ref().filter(|_| delivery.queue == queue.id)?;
            let consumer = delivery.consumer.map(|id| queue.consuming(id));
            let holder = consumer.unwrap_or_else(|| queue.fetching(channel));
            Some(Held { holder, tag, delivery, entry })
        })
    }

    /// [`held_on`](Self::held_on), for every channel that holds a message of `queue`.
    pub(super) fn held<'a>(&'a self, queue: &'a Queue) -> impl Iterator<Item = Option<Held<'a>>> {
        let mut seen = HashSet::default();
        let holders = queue.holders().filter(move |it| it.unacked > 0 && seen.insert(it.channel));
        holders.flat_map(|holder| self.held_on(queue, holder.channel))
    }
}
