//! The API's operations that change something.

use std::{
    future::ready,
    time::{Duration, Instant},
};

use fairlane::{
    Name,
    broker::{
        BrokerHandle, Death,
        ops::{OpsError, Redrive},
    },
};
use futures::{
    FutureExt, StreamExt,
    channel::mpsc::{self, UnboundedSender},
    stream,
};
use serde::Serialize;

use super::reply::{self, Answer, Refusal};
use crate::api::{Paused, Purged, RedriveQuery, ReleaseQuery, Released, Step};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

pub(super) fn pause(broker: &BrokerHandle, queue: &str) -> Result<Paused, OpsError> {
    Ok(Paused { paused: true, changed: broker.pause(queue)? })
}

pub(super) fn resume(broker: &BrokerHandle, queue: &str) -> Result<Paused, OpsError> {
    Ok(Paused { paused: false, changed: broker.resume(queue)? })
}

pub(super) async fn release(
    broker: &BrokerHandle,
    query: &ReleaseQuery,
) -> Result<Released, OpsError> {
    Ok(Released { released: broker.release(&query.queue, query.consumer).await? })
}

pub(super) async fn purge(broker: BrokerHandle, queue: Name) -> Answer {
    with_progress(async move |progress| {
        let purged = broker.purge(&queue, |purged| progress.tell(Purged { purged })).await?;
        Ok(Purged { purged })
    })
    .await
}

pub(super) async fn redrive(broker: BrokerHandle, query: RedriveQuery) -> Answer {
    let which = selection(&query)?;
    with_progress(async move |progress| {
        broker.redrive(&query.queue, &which, |report| progress.tell(report.clone())).await
    })
    .await
}

fn selection(query: &RedriveQuery) -> Result<Redrive, Refusal> {
    let mut which = query.limit.into_iter().fold(Redrive::all(), Redrive::limit);
    which = query.origin.clone().into_iter().fold(which, Redrive::origin);
    if let Some(ids) = &query.ids {
        let ids: Result<Vec<u64>, _> = ids.split(',').map(str::parse).collect();
        which = which
            .ids(ids.map_err(|_| Refusal::bad_request("ids are numbers, with commas between"))?);
    }
    if let Some(reason) = &query.reason {
        let known = Death::ALL.into_iter().find(|death| death.as_str() == reason);
        let names = Death::ALL.map(Death::as_str).join(", ");
        which =
            which.reason(known.ok_or(Refusal::bad_request(format!("a reason is one of {names}")))?);
    }
    Ok(which)
}

struct Progress<T> {
    steps: UnboundedSender<Result<Step<T>, OpsError>>,
    last_told: Instant,
}

impl<T> Progress<T> {
    fn tell(&mut self, so_far: T) {
        if self.last_told.elapsed() >= PROGRESS_INTERVAL {
            self.last_told = Instant::now();
            let _ = self.steps.unbounded_send(Ok(Step::Progress(so_far)));
        }
    }
}

/// Answers with a line for each step of `work`, or with a refusal if it fails at once.
///
/// The response owns the work, so that it stops when the client goes away.
async fn with_progress<T: Serialize + 'static>(
    work: impl AsyncFnOnce(&mut Progress<T>) -> Result<T, OpsError> + 'static,
) -> Answer {
    let (steps, told) = mpsc::unbounded();
    let working = async move {
        let mut progress = Progress { steps, last_told: Instant::now() };
        let outcome = work(&mut progress).await;
        let _ = progress.steps.unbounded_send(outcome.map(Step::Done));
    };
    let working = working.into_stream().filter_map(|()| ready(None));
    let mut steps = stream::select(told, working).boxed_local();
    let first = steps.next().await.transpose()?;
    let rest = steps.map(|step| step.unwrap_or_else(|error| Step::Error(error.to_string())));
    Ok(reply::json_lines(stream::iter(first).chain(rest)))
}
