//! The trait that every policy implements.

use super::{consumer_map::ConsumerId, context::Context};
use crate::Time;

/// Decides which consumer gets a queue's next message.
///
/// Each queue has an instance of its own, and one more for each further consumer priority. The
/// engine owns the counts and tells the policy what happens. The policy keeps its own set of ready
/// consumers, so that picking need not look at them all.
///
/// A policy never touches a message, so it cannot lose or duplicate one. If it panics, or picks a
/// consumer that has left or is paused, the engine logs that and gives the queue
/// [`fair`](super::fair) instead.
pub trait DispatchPolicy: Send + 'static {
    /// Notes something that happened to `consumer`. The counts in `cx` already include it.
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>);

    /// Names the consumer that should get the next message, or none if it should wait.
    ///
    /// [`Change::Sent`] follows if it was delivered, and [`Change::Paused`] if the consumer turns
    /// out to be unable to take it. The engine asks again after any change, and at the time given
    /// to [`Context::wake_at`].
    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId>;

    /// Called when the earliest time given to [`Context::wake_at`] has come. All such times are
    /// then forgotten. A policy that wraps another passes this on.
    fn woken(&mut self, _cx: &mut Context<'_>) {}
}

impl DispatchPolicy for Box<dyn DispatchPolicy> {
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>) {
        (**self).update(consumer, change, cx);
    }

    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        (**self).pick(cx)
    }

    fn woken(&mut self, cx: &mut Context<'_>) {
        (**self).woken(cx);
    }
}

/// Something that happened to a consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// It has started, and can be picked. If the queue has just changed policy, it may already
    /// hold deliveries.
    Joined,
    /// It has stopped. Nothing more is said of it, and its id may be used again.
    Left,
    /// It must not be picked: its link is full, say, or a wrapping policy holds it back.
    Paused,
    /// It can be picked again.
    Resumed,
    /// It was sent a message.
    Sent,
    /// One of its deliveries is no longer unacked.
    #[non_exhaustive]
    Settled {
        /// When that delivery was sent.
        sent_at: Time,
        /// Whether the consumer worked on it, and did not give it back or let it time out.
        worked: bool,
    },
    /// Its channel's prefetch limit has changed.
    LimitChanged,
    /// Its channel has room again, and its turn among those that
    /// [waited](Context::wait_for_channel) has come.
    ChannelFreed,
}
