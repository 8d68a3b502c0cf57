//! Waiting, always for a limited time.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, bail};
use async_io::Timer;
use futures::future::{Either, select};

const PATIENCE: Duration = Duration::from_secs(120);

/// Awaits the future, and fails if it takes so long that it must be stuck.
pub(crate) async fn patiently<T>(what: &str, future: impl Future<Output = T>) -> Result<T> {
    match select(pin!(future), Timer::after(PATIENCE)).await {
        Either::Left((output, _)) => Ok(output),
        Either::Right(_) => bail!("gave up waiting for {what}"),
    }
}

pub(crate) async fn until(what: &str, condition: impl Fn() -> bool) -> Result<()> {
    patiently(what, async {
        while !condition() {
            Timer::after(Duration::from_millis(2)).await;
        }
    })
    .await
}
