//! Waiting, with all time taken from the [`Runtime`].

use std::{
    future::poll_fn,
    pin::pin,
    time::{Duration, Instant, UNIX_EPOCH},
};

use fairlane_core::Runtime;
use futures::future::{Either, select};

/// Longer waits are cut to this, which every clock can add.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);

pub(crate) fn deadline(runtime: &dyn Runtime, wait: Duration) -> Instant {
    runtime.now() + wait.min(FOREVER)
}

/// The output of `work`, unless it takes longer than `limit`.
pub(crate) async fn within<T>(
    runtime: &dyn Runtime,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    match select(pin!(work), runtime.sleep_until(deadline(runtime, limit))).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}

/// Runs `work`, and keeps a runtime without threads going meanwhile.
pub(crate) async fn assisted<T>(runtime: &dyn Runtime, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|cx| {
        runtime.assist(cx);
        work.as_mut().poll(cx)
    })
    .await
}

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
