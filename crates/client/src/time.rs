//! The time of day, and durations as AMQP writes them.

use std::time::{Duration, UNIX_EPOCH};

use fairlane_core::Runtime;

pub(crate) fn since_epoch(runtime: &dyn Runtime) -> Duration {
    runtime.wall_time().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// Jitter that differs between processes, and repeats on a simulated clock.
pub(crate) fn jitter(runtime: &dyn Runtime) -> fastrand::Rng {
    fastrand::Rng::with_seed(since_epoch(runtime).as_nanos() as u64)
}

/// AMQP's form of a duration, rounded up so that a short wait does not become none.
pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(i64::MAX)
}
