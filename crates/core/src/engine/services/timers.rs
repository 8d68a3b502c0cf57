//! When the engine next has something to do.

use std::collections::BTreeSet;

use crate::{
    Time,
    engine::ids::{ChannelId, QueueId},
};

/// Each queue and channel has at most one timer, for the earliest of its own deadlines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    Queue(QueueId),
    Channel(ChannelId),
}

/// When its owner's timer is set for.
#[derive(Default)]
pub(crate) struct Armed(Option<Time>);

#[derive(Default)]
pub(crate) struct Timers(BTreeSet<(Time, Timer)>);

impl Timers {
    /// Makes `timer` fire no later than `at`. One that fires early is simply set again, so a
    /// deadline that keeps receding costs nothing.
    #[inline]
    pub(crate) fn arm(&mut self, timer: Timer, armed: &mut Armed, at: Time) {
        if armed.0.is_none_or(|current| at < current) {
            self.disarm(timer, armed);
            self.0.insert((at, timer));
            armed.0 = Some(at);
        }
    }

    pub(crate) fn disarm(&mut self, timer: Timer, armed: &mut Armed) {
        if let Some(at) = armed.0.take() {
            self.0.remove(&(at, timer));
        }
    }

    #[inline]
    pub(crate) fn next(&self) -> Option<Time> {
        self.0.first().map(|(at, _)| *at)
    }

    /// The timers that are due. Each stays set until its owner disarms it.
    pub(crate) fn due(&self, now: Time) -> impl Iterator<Item = Timer> {
        self.0.iter().take_while(move |(at, _)| *at <= now).map(|(_, timer)| *timer)
    }
}
