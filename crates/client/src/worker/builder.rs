//! A worker's options.

use std::{
    fmt,
    future::{Pending, pending},
    pin::pin,
    time::Duration,
};

use fairlane_core::protocol::arguments::DEAD_LETTER_QUEUE;
use futures::future::{Either, select};

use super::{
    attempt::{Limits, attempt, begin},
    failure::Failure,
    fate::{Fate, Retries},
    run::run_jobs,
};
use crate::{
    backoff::Backoff,
    consumer::Consumer,
    delivery::Delivery,
    error::{Error, Result},
    job::Job,
    queue::Queue,
    time::jitter,
};

/// Runs an async function on each job of a queue.
///
/// `Ok` acks the job. An error or a panic has it retried with backoff, and dead-lettered when its
/// attempts are used up. The queue's own arguments are never changed.
///
/// ```
/// # #[cfg(feature = "json")]
/// # async fn example(client: fairlane_client::Client) -> fairlane_client::Result<()> {
/// async fn resize(path: String) -> std::io::Result<()> {
///     println!("resizing {path}");
///     Ok(())
/// }
///
/// let jobs = client.queue("jobs").declare().await?;
/// jobs.worker().concurrency(8).run(resize).await
/// # }
/// ```
///
/// Jobs run inside the future that [`run`](Self::run) returns, so they can use whatever runtime
/// polls it. A handler that blocks the thread holds up the others.
#[must_use = "a worker does nothing until it is run"]
pub struct Worker<S = Pending<()>> {
    queue: Queue,
    concurrency: u16,
    retries: Retries,
    time_limit: Option<Duration>,
    stop: S,
}

impl Queue {
    /// Prepares a worker, which runs a function on each job and sees to acks and retries.
    pub fn worker(&self) -> Worker {
        let (queue, retries) = (self.clone(), Retries::default());
        Worker { queue, concurrency: 1, retries, time_limit: None, stop: pending() }
    }
}

impl<S: Future> Worker<S> {
    /// How many jobs run at once. The default is 1.
    pub fn concurrency(self, jobs: u16) -> Self {
        Self { concurrency: jobs, ..self }
    }

    /// How often a job is tried before it is dead-lettered. The default is what the queue's
    /// delivery limit allows, or 5. A lower delivery limit still holds.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.retries.max_attempts = Some(attempts);
        self
    }

    /// How long a failed job waits. The default is the queue's backoff, or one that doubles from
    /// a second to ten minutes.
    pub fn backoff(mut self, backoff: Backoff) -> Self {
        self.retries.backoff = Some(backoff);
        self
    }

    /// Where jobs go when their attempts are used up. The default is the queue's dead-letter
    /// target, or `NAME.dead`. It is declared if it does not exist.
    pub fn dead_letter_to(mut self, queue: impl Into<String>) -> Self {
        self.retries.dead_letter_queue = Some(queue.into());
        self
    }

    /// Drops a handler's future that has run this long, and counts the attempt as failed. Without
    /// this a job may take any time, since the worker keeps putting off the queue's timeout.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Shuts the worker down when `signal` is ready: started jobs finish, and the rest go back.
    pub fn until<T: Future>(self, signal: T) -> Worker<T> {
        let Self { queue, concurrency, retries, time_limit, .. } = self;
        Worker { queue, concurrency, retries, time_limit, stop: signal }
    }

    /// Runs `handler` on each job's payload, parsed as JSON. A payload that does not parse is
    /// dead-lettered at once.
    ///
    /// It returns when the worker is shut down or the client closed, and fails if the queue is
    /// deleted or the client stops for good. A lost connection does not end it.
    #[cfg(feature = "json")]
    pub async fn run<T, F, E>(self, mut handler: impl FnMut(T) -> F) -> Result<()>
    where
        T: serde::de::DeserializeOwned,
        F: Future<Output = Result<(), E>>,
        E: Into<Failure>,
    {
        self.run_raw(|job| {
            let work = job.json().map(&mut handler);
            async { work.map_err(Failure::permanent)?.await.map_err(Into::into) }
        })
        .await
    }

    /// Like `run`, for a handler that takes the whole [`Job`]: any payload, and its headers.
    pub async fn run_raw<F, E>(self, mut handler: impl FnMut(Job) -> F) -> Result<()>
    where
        F: Future<Output = Result<(), E>>,
        E: Into<Failure>,
    {
        let Self { queue, concurrency, retries, time_limit, stop } = self;
        if retries.max_attempts == Some(0) {
            return Err(Error::invalid("`max_attempts` must be at least 1"));
        }
        let runtime = &*queue.connection.runtime;
        let mut stop = pin!(stop);
        let starting = subscribe(&queue, concurrency, &retries);
        let (consumer, fate) = match select(pin!(starting), &mut stop).await {
            Either::Left((started, _)) => started?,
            Either::Right(_) => return Ok(()),
        };
        let limits = Limits { timeout: consumer.terms().and_then(|it| it.timeout), time_limit };
        let fate = &fate;
        let mut random = jitter(runtime);
        let start = |delivery: Delivery| {
            let (work, seed) = (begin(&mut handler, &delivery), random.u64(..));
            async move {
                // Settling fails only if the client has ended, which the consumer reports.
                let _ = match attempt(runtime, &delivery, limits, work).await {
                    Ok(()) => delivery.ack().await,
                    Err(failure) => Box::pin(fate.fail(delivery, failure, seed)).await,
                };
            }
        };
        run_jobs(runtime, consumer, concurrency.into(), stop, start).await
    }
}

/// Starts the consumer and prepares for failures, again if the connection breaks meanwhile.
async fn subscribe<'a>(
    queue: &'a Queue,
    concurrency: u16,
    retries: &Retries,
) -> Result<(Consumer, Fate<'a>)> {
    let reconnects = || queue.connection.with(|session| session.check_accepting().is_ok());
    loop {
        let attempt: Result<_> = async {
            let consumer = queue.consumer().concurrency(concurrency);
            let fallback = retries.fallback_queue(queue);
            let consumer = consumer.argument(DEAD_LETTER_QUEUE, fallback).start().await?;
            let fate = Fate::new(queue, retries.clone(), consumer.terms()).await?;
            Ok((consumer, fate))
        }
        .await;
        if !attempt.as_ref().is_err_and(|error| error.is_connection_loss() && reconnects()) {
            return attempt;
        }
    }
}

impl<S> fmt::Debug for Worker<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("queue", &self.queue.name)
            .field("concurrency", &self.concurrency)
            .field("retries", &self.retries)
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}
