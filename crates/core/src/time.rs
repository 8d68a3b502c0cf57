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
