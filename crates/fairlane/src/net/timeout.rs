//! Time limits on I/O.

use std::{io, pin::pin, time::Duration};

use fairlane_core::Runtime;
use futures::future::{Either, select};

/// The outcome of `work`, or a timeout if it takes longer than `limit`.
pub(super) async fn within<T>(
    runtime: &dyn Runtime,
    limit: Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let Some(deadline) = runtime.now().checked_add(limit) else { return work.await };
    match select(pin!(work), runtime.sleep_until(deadline)).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right(_) => Err(io::ErrorKind::TimedOut.into()),
    }
}
