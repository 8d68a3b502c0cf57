//! One run of a handler, watched for panics and for time.

use std::{
    any::Any,
    convert::Infallible,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    time::Duration,
};

use fairlane_core::{
    Runtime,
    runtime::{deadline, within},
};
use futures::{
    FutureExt, TryFutureExt,
    future::{Either, pending, select},
};

use super::failure::Failure;
use crate::{delivery::Delivery, job::Job};

/// The times that an attempt is held to.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// The queue's timeout, which is put off while the handler runs.
    pub(super) timeout: Option<Duration>,
    pub(super) time_limit: Option<Duration>,
}

/// Calls the handler, which may panic before it has made its future.
pub(super) fn begin<F>(handler: impl FnOnce(Job) -> F, job: &Job) -> Result<F, Failure> {
    catch_unwind(AssertUnwindSafe(|| handler(job.clone()))).map_err(|panic| panicked(&*panic))
}

pub(super) async fn attempt<E: Into<Failure>>(
    runtime: &dyn Runtime,
    delivery: &Delivery,
    limits: Limits,
    work: Result<impl Future<Output = Result<(), E>>, Failure>,
) -> Result<(), Failure> {
    let work = async {
        let work = pin!(AssertUnwindSafe(work?.map_err(Into::into)).catch_unwind());
        match select(work, pin!(keep_alive(runtime, delivery, limits.timeout))).await {
            Either::Left((outcome, _)) => outcome.unwrap_or_else(|panic| Err(panicked(&*panic))),
            Either::Right((never, _)) => match never {},
        }
    };
    match limits.time_limit {
        None => work.await,
        Some(limit) => within(runtime, limit, work)
            .await
            .unwrap_or_else(|| Err(format!("still running at its time limit of {limit:?}").into())),
    }
}

/// Renews the deadline three times per timeout, so that one late renewal does no harm.
async fn keep_alive(
    runtime: &dyn Runtime,
    delivery: &Delivery,
    timeout: Option<Duration>,
) -> Infallible {
    let Some(timeout) = timeout else { return pending().await };
    loop {
        runtime.sleep_until(deadline(runtime, (timeout / 3).max(Duration::from_micros(100)))).await;
        if delivery.extend(timeout).await.is_err() {
            return pending().await;
        }
    }
}

fn panicked(panic: &(dyn Any + Send)) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    format!("panicked: {}", text.unwrap_or("no message")).into()
}
