//! What a policy can see, and ask for.

use std::{fmt, time::Duration};

use super::consumer_map::ConsumerId;
use crate::Time;

/// What the engine knows of a consumer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConsumerState {
    /// The deliveries that it has not settled.
    pub unacked: u32,
    /// The most that it asked to hold; 0 means no limit.
    pub prefetch: u16,
    /// Whether its deliveries count as acked once they are sent.
    pub auto_ack: bool,
    /// How many jobs it runs at once, if it said.
    pub concurrency: Option<u32>,
    /// Whether it answers [`Context::reclaim`].
    pub gives_back: bool,
    /// The round trip to it, as measured while it logged in.
    pub round_trip: Duration,
}

impl ConsumerState {
    /// Whether it holds as much as it asked to.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.prefetch != 0 && self.unacked >= self.prefetch.into()
    }
}

/// What the engine knows of a channel, across all the queues that it consumes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChannelState {
    /// The deliveries that its consumers have not settled.
    pub unacked: u32,
    /// The most that they may hold together; 0 means no limit.
    pub prefetch: u16,
}

impl ChannelState {
    /// Whether its consumers hold as much as they may.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.prefetch != 0 && self.unacked >= self.prefetch.into()
    }
}

/// The engine's counts.
pub(crate) trait Roster {
    fn consumer(&self, consumer: ConsumerId) -> Option<&ConsumerState>;
    fn channel(&self, consumer: ConsumerId) -> Option<&ChannelState>;
}

/// What a queue's policies have asked of the engine.
#[derive(Default)]
pub(crate) struct Asks {
    pub(crate) wake_at: Option<Time>,
    pub(crate) wait_for_channel: Vec<ConsumerId>,
    pub(crate) reclaim: Vec<(ConsumerId, u32)>,
}

/// A policy's view of its queue.
pub struct Context<'a> {
    pub(crate) now: Time,
    pub(crate) backlog: usize,
    pub(crate) roster: &'a dyn Roster,
    pub(crate) asks: &'a mut Asks,
}

impl Context<'_> {
    /// The present.
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// How many messages are ready.
    #[inline]
    pub fn backlog(&self) -> usize {
        self.backlog
    }

    /// The state of `consumer`; all zeros if there is none such.
    #[inline]
    pub fn consumer(&self, consumer: ConsumerId) -> ConsumerState {
        self.roster.consumer(consumer).copied().unwrap_or_default()
    }

    /// The state of the channel that `consumer` is on; all zeros if there is none such.
    #[inline]
    pub fn channel(&self, consumer: ConsumerId) -> ChannelState {
        self.roster.channel(consumer).copied().unwrap_or_default()
    }

    /// Asks for [`woken`](super::DispatchPolicy::woken) to be called no later than `time`.
    pub fn wake_at(&mut self, time: Time) {
        self.asks.wake_at = Some(self.asks.wake_at.map_or(time, |asked| asked.min(time)));
    }

    /// Puts `consumer` in line for its full channel. Room that is freed goes to those in line one
    /// at a time, whatever their queues, each with a [`ChannelFreed`](super::Change::ChannelFreed).
    pub fn wait_for_channel(&mut self, consumer: ConsumerId) {
        self.asks.wait_for_channel.push(consumer);
    }

    /// Asks `consumer` to give back up to `count` deliveries that it has not started. Only one
    /// that [`gives_back`](ConsumerState::gives_back) is asked, and it may have none.
    pub fn reclaim(&mut self, consumer: ConsumerId, count: u32) {
        self.asks.reclaim.push((consumer, count));
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { now, backlog, .. } = self;
        f.debug_struct("Context")
            .field("now", now)
            .field("backlog", backlog)
            .finish_non_exhaustive()
    }
}
