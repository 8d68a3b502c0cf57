//! The engine's idea of time. It reads no clock: callers tell it.

use std::{
    ops::{Add, Sub},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

/// A moment on a monotonic clock, counted from an origin that the caller picks.
///
/// Arithmetic saturates, about 292 years either side of the origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The origin.
    pub const ZERO: Self = Self(0);

    /// How long after `earlier` this is; zero if it is not later.
    #[inline]
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }
}

#[inline]
fn nanos(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanos(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(nanos(duration)))
    }
}

/// The present on both clocks: timers are monotonic, and what is stored is wall-clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    /// The monotonic time.
    pub time: Time,
    /// The time of day.
    pub wall: SystemTime,
}

impl Now {
    /// The present of a simulation that began at the Unix epoch, `elapsed` ago.
    pub fn simulated(elapsed: Duration) -> Self {
        Self { time: Time::ZERO + elapsed, wall: UNIX_EPOCH + elapsed }
    }
}

#[cfg(feature = "engine")]
impl Now {
    /// What the wall clock reads at `time`, in microseconds since the Unix epoch, rounded up.
    pub(crate) fn to_wall(self, time: Time) -> u64 {
        let nanos = self.wall_nanos().saturating_add(time.0.saturating_sub(self.time.0));
        nanos.max(0).unsigned_abs().div_ceil(1000)
    }

    /// The reverse of [`to_wall`](Self::to_wall).
    pub(crate) fn time_at(self, wall_micros: u64) -> Time {
        let ahead = nanos(Duration::from_micros(wall_micros)) - self.wall_nanos();
        Time(self.time.0.saturating_add(ahead))
    }

    fn wall_nanos(self) -> i64 {
        nanos(self.wall.duration_since(UNIX_EPOCH).unwrap_or_default())
    }
}

#[cfg(feature = "engine")]
impl Time {
    /// An unsigned number that sorts as the time does.
    pub(crate) fn ordinal(self) -> u64 {
        self.0.abs_diff(i64::MIN)
    }
}
