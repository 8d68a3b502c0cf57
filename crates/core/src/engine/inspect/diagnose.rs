//! Finding out why a queue's messages are not moving, without looking through its backlog.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::holders::{Activity, Holder};
use crate::{
    Time,
    engine::{
        Engine,
        entry::{Entry, Flags},
        queue::{Queue, Repeater},
        services::pager::Lookup,
    },
};

/// A message that has failed this often keeps coming back.
const REPEATED: u16 = 3;
/// With nothing waiting, a worker may be silent for this long before it is remarked on.
const LONG_SILENCE: Duration = Duration::from_secs(60);
/// The most unacked, and the most delayed, messages that are looked at for a blocked key.
const KEY_SEARCH: usize = 4096;

/// A reason that messages are not moving.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// An operator has paused the queue.
    Paused,
    /// One message is redelivered over and over.
    Redelivered,
    /// Messages are ready and nobody consumes them.
    NoConsumer,
    /// The same, and they are dead letters.
    DeadLetters,
    /// Every consumer is at its prefetch, and none is finishing jobs.
    PrefetchFull,
    /// A channel is at its global prefetch.
    ChannelFull,
    /// A worker has not settled a delivery that was taken back from it.
    Overdue,
    /// A worker is not reading its connection.
    NotReading,
    /// Messages that were lost with a worker are being retried one at a time.
    Isolating,
    /// Consumers have room, and the dispatch policy sends them nothing.
    Policy,
    /// One worker holds jobs that idle ones could do.
    Hoarding,
    /// Messages wait for an earlier one with their key.
    BlockedKey,
    /// Nothing waits, but a worker has finished nothing for long.
    LongHeld,
    /// All its messages wait for their time.
    OnlyDelayed,
    /// Publishers are blocked because memory is short.
    LowMemory,
    /// Publishers are blocked because disk space is short.
    LowDisk,
}

impl Cause {
    /// Whether something may well be wrong. Delayed messages and kept dead letters are by design.
    pub fn is_trouble(self) -> bool {
        !matches!(self, Self::DeadLetters | Self::OnlyDelayed)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Paused => "paused",
            Self::Redelivered => "failing message",
            Self::NoConsumer => "no consumer",
            Self::DeadLetters => "dead letters",
            Self::PrefetchFull => "prefetch full",
            Self::ChannelFull => "channel full",
            Self::Overdue => "overdue worker",
            Self::NotReading => "worker not reading",
            Self::Isolating => "retrying one by one",
            Self::Policy => "held by policy",
            Self::Hoarding => "hoarding worker",
            Self::BlockedKey => "blocked key",
            Self::LongHeld => "stuck worker",
            Self::OnlyDelayed => "only delayed",
            Self::LowMemory => "low on memory",
            Self::LowDisk => "low on disk",
        })
    }
}

/// A cause with its evidence, which is put into words only if someone asks.
pub(super) enum Finding<'a> {
    /// One that the queue's counts say all about.
    Plain(Cause),
    /// One that a worker is to blame for, or is the worst example of.
    Worker(Cause, Holder<'a>),
    Redelivered(&'a Repeater),
    BlockedKey {
        key: &'a [u8],
        waiting: u32,
        by: Blocker<'a>,
    },
}

pub(super) enum Blocker<'a> {
    Unacked { holder: Holder<'a>, sent_at: Time },
    Retrying { due: Time },
}

impl Finding<'_> {
    pub(super) fn cause(&self) -> Cause {
        match self {
            Self::Plain(cause) | Self::Worker(cause, _) => *cause,
            Self::Redelivered(_) => Cause::Redelivered,
            Self::BlockedKey { .. } => Cause::BlockedKey,
        }
    }
}

impl Queue {
    pub(super) fn holds_dead_letters(&self) -> bool {
        self.ready.oldest().is_some_and(|entry| entry.is(Flags::DEAD_LETTER))
    }
}

impl Engine {
    /// What is wrong with `queue`, most telling first.
    pub(super) fn findings<'a>(
        &'a self,
        queue: &'a Queue,
        now: Time,
        cost: &mut usize,
    ) -> impl Iterator<Item = Finding<'a>> + use<'a> {
        let repeater = queue.repeater.as_ref().filter(|it| it.attempts >= REPEATED);
        let (paused, standstill) = match queue.paused {
            true => (Some(Finding::Plain(Cause::Paused)), None),
            false => (None, self.standstill(queue, now, cost)),
        };
        [paused, repeater.map(Finding::Redelivered), standstill].into_iter().flatten()
    }

    fn standstill<'a>(
        &'a self,
        queue: &'a Queue,
        now: Time,
        cost: &mut usize,
    ) -> Option<Finding<'a>> {
        if queue.ready.len() + queue.unacked == 0 {
            return (queue.delayed.len() > 0).then_some(Finding::Plain(Cause::OnlyDelayed));
        }
        if queue.ready.len() > 0 && queue.consumers.running() == 0 {
            let dead = queue.holds_dead_letters();
            return Some(Finding::Plain(if dead { Cause::DeadLetters } else { Cause::NoConsumer }));
        }
        if let Some(front) = queue.ready.front() {
            return self.obstacle(queue, front, now);
        }
        let key = (queue.ready.len() > 0).then(|| self.blocked_key(queue, now, cost)).flatten();
        key.or_else(|| self.hoarder(queue, now)).or_else(|| long_held(queue, now))
    }

    /// Why no consumer takes `front`, unless one of them is getting on with its jobs.
    fn obstacle<'a>(&self, queue: &'a Queue, front: &Entry, now: Time) -> Option<Finding<'a>> {
        let mut worst = None;
        for holder in queue.holders() {
            let (rank, cause) = match self.activity(holder) {
                Activity::Standby | Activity::Cancelled | Activity::Fetching => continue,
                Activity::Overdue => (3, Cause::Overdue),
                _ if !holder.pace.is_stalled(now) => return None,
                // Its payload is on its way from the store.
                Activity::Idle | Activity::Working if !self.is_at_hand(front) => return None,
                Activity::Idle | Activity::Working => (0, Cause::Policy),
                Activity::AtPrefetch => (1, Cause::PrefetchFull),
                Activity::Isolating => (2, Cause::Isolating),
                Activity::NotReading => (4, Cause::NotReading),
                Activity::ChannelFull => (5, Cause::ChannelFull),
            };
            let weight = (rank, holder.pace.silence(now));
            if worst.as_ref().is_none_or(|(heaviest, _)| weight > *heaviest) {
                worst = Some((weight, Finding::Worker(cause, holder)));
            }
        }
        // All on standby: a handover waits for the last active consumer to finish.
        worst.map(|(_, finding)| finding).or_else(|| long_held(queue, now))
    }

    fn is_at_hand(&self, entry: &Entry) -> bool {
        !matches!(self.services.pager.look_up(entry), Lookup::Coming)
    }

    /// A key can be blocked only by a message that is unacked or waits for a retry.
    fn blocked_key<'a>(
        &'a self,
        queue: &'a Queue,
        now: Time,
        cost: &mut usize,
    ) -> Option<Finding<'a>> {
        *cost += KEY_SEARCH.min(queue.unacked + queue.delayed.len());
        let held = self.held(queue).take(KEY_SEARCH).flatten();
        let late = held.filter(|held| held.holder.pace.is_late(now.since(held.delivery.sent_at)));
        let unacked = late.map(|held| {
            (held.entry, Blocker::Unacked { holder: held.holder, sent_at: held.delivery.sent_at })
        });
        let delayed = queue.delayed.iter().take(KEY_SEARCH);
        let retrying = delayed.filter(|(_, entry)| entry.is(Flags::HOLDS_KEY));
        let retrying = retrying.map(|(due, entry)| (entry, Blocker::Retrying { due: *due }));
        let blocked = unacked.chain(retrying);
        let blocked = blocked.filter_map(|(entry, by)| Some((queue.ready.blockage(entry)?, by)));
        let ((key, waiting), by) = blocked.min_by_key(|((_, waiting), _)| u32::MAX - waiting)?;
        Some(Finding::BlockedKey { key, waiting, by })
    }

    fn hoarder<'a>(&self, queue: &'a Queue, now: Time) -> Option<Finding<'a>> {
        queue.holders().find(|&holder| self.activity(holder) == Activity::Idle)?;
        let hoards = |holder: &Holder<'_>| {
            let at_once = holder.consumer.and_then(|(_, it)| it.state.concurrency).unwrap_or(1);
            holder.unacked > at_once && (holder.pace.is_stalled(now) || holder.pace.is_slow())
        };
        let worst = queue.holders().filter(hoards).max_by_key(|holder| holder.unacked)?;
        Some(Finding::Worker(Cause::Hoarding, worst))
    }
}

fn long_held(queue: &Queue, now: Time) -> Option<Finding<'_>> {
    let stalled = queue.holders().filter(|it| it.unacked > 0 && it.pace.is_stalled(now));
    let worst = stalled.max_by_key(|holder| holder.pace.silence(now))?;
    (worst.pace.silence(now) >= LONG_SILENCE).then_some(Finding::Worker(Cause::LongHeld, worst))
}
