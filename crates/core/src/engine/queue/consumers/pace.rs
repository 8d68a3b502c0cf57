//! How fast a worker has been going, so that slow can be told from stuck.

use std::time::Duration;

use crate::Time;

/// No wait that is shorter than this is unusual.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub(crate) struct Pace {
    /// When it last finished a job, or got one while it held none.
    since: Time,
    /// None until it has finished a job.
    last: Option<Lap>,
}

#[derive(Clone, Copy)]
struct Lap {
    /// The time since the finish before.
    gap: Duration,
    /// The time since the delivery.
    held: Duration,
}

impl Pace {
    #[inline]
    pub(crate) fn start(&mut self, now: Time) {
        self.since = now;
    }

    /// Jobs that are settled together count as one, the first.
    #[inline]
    pub(crate) fn finish(&mut self, sent_at: Time, now: Time) {
        if now > self.since || self.last.is_none() {
            self.last = Some(Lap { gap: now.since(self.since), held: now.since(sent_at) });
            self.since = now;
        }
    }

    /// For how long it has finished nothing.
    pub(crate) fn silence(&self, now: Time) -> Duration {
        now.since(self.since)
    }

    /// Whether it has never finished a job, or is taking much longer than it last did.
    pub(crate) fn is_stalled(&self, now: Time) -> bool {
        self.last.is_none_or(|lap| self.silence(now) > PATIENCE.max(lap.gap * 2))
    }

    /// Whether it has held a job for much longer than it held the last that it finished.
    pub(crate) fn is_late(&self, held: Duration) -> bool {
        self.last.is_none_or(|lap| held > PATIENCE.max(lap.held * 2))
    }

    /// Whether jobs take long enough with it that another worker could have helped.
    pub(crate) fn is_slow(&self) -> bool {
        self.last.is_some_and(|lap| lap.held >= PATIENCE)
    }
}
