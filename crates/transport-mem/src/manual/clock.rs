//! The manual runtime as its tasks see it.

use std::{
    fmt,
    future::poll_fn,
    ops::RangeInclusive,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant, SystemTime},
};

use fairlane_core::Runtime;
use futures::{
    FutureExt,
    channel::oneshot,
    future::{AbortHandle, BoxFuture, abortable},
};

use super::{executor::Executor, timers::Timers};
use crate::sync::Mutex;

/// The time of day at which every manual clock starts: 2030-01-01 00:00 UTC.
const WALL_ORIGIN: Duration = Duration::from_secs(1_893_456_000);
/// How many polls an assistant does before it goes back to its own work.
const ASSIST_BUDGET: usize = 1024;

/// A handle to a [`ManualRuntime`](super::ManualRuntime) that can sleep, spawn and tell the time.
///
/// It is cheap to clone, tasks may hold it, and it does not keep them alive.
#[derive(Clone)]
pub struct Clock {
    pub(super) executor: Arc<Executor>,
    pub(super) timers: Arc<Timers>,
    pub(super) blocking: Arc<Mutex<Latency>>,
    pub(super) origin: Instant,
}

/// How long blocking work waits before it runs.
pub(super) struct Latency {
    pub(super) range: RangeInclusive<Duration>,
    pub(super) rng: fastrand::Rng,
}

impl Latency {
    fn draw(&mut self) -> Duration {
        let (least, most) = (*self.range.start(), *self.range.end());
        least + most.saturating_sub(least).mul_f64(self.rng.f64())
    }
}

impl Clock {
    /// How much virtual time has passed.
    pub fn elapsed(&self) -> Duration {
        self.timers.elapsed()
    }

    /// Waits until `duration` of virtual time has passed, counted from this call.
    pub fn sleep(&self, duration: Duration) -> impl Future<Output = ()> + Send + Unpin + use<> {
        let mut sleep = self.timer(self.elapsed().saturating_add(duration));
        let clock = self.clone();
        poll_fn(move |cx| {
            clock.assist(cx);
            sleep.poll_unpin(cx)
        })
    }

    fn timer(&self, deadline: Duration) -> impl Future<Output = ()> + Send + Unpin + use<> {
        let mut sleep = self.timers.sleep_until(deadline);
        let mut unannounced = Some(self.executor.clone());
        poll_fn(move |cx| {
            let poll = sleep.poll_unpin(cx);
            if let Some(executor) = unannounced.take().filter(|_| poll.is_pending()) {
                executor.announce_deadline();
            }
            poll
        })
    }

    /// Runs `future` as a task. If it panics, so does whichever call is running the tasks.
    pub fn spawn<F>(&self, future: F) -> Task<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (finished, output) = oneshot::channel();
        let (future, abort) = abortable(future);
        self.executor.spawn(Box::pin(async move {
            if let Ok(output) = future.await {
                // The task may have been detached.
                let _ = finished.send(output);
            }
        }));
        Task { clock: self.clone(), output, abort }
    }
}

impl Runtime for Clock {
    fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.executor.spawn(task);
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        Box::pin(self.timer(deadline.saturating_duration_since(self.origin)))
    }

    fn now(&self) -> Instant {
        self.origin + self.elapsed()
    }

    fn wall_time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + WALL_ORIGIN + self.elapsed()
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        let latency = self.blocking.lock().draw();
        let wait = self.timer(self.elapsed() + latency);
        self.executor.spawn(Box::pin(wait.map(|()| work())));
    }

    fn assist(&self, cx: &mut Context<'_>) {
        if let Some(turn) = self.executor.volunteer(cx.waker()) {
            turn.run(ASSIST_BUDGET);
        }
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clock").field("elapsed", &self.elapsed()).finish_non_exhaustive()
    }
}

/// A task on a manual runtime. Awaiting it gives its output; dropping it lets it run on.
#[derive(Debug)]
pub struct Task<T> {
    clock: Clock,
    output: oneshot::Receiver<T>,
    abort: AbortHandle,
}

impl<T> Task<T> {
    /// Drops the task's future, wherever it is waiting, when tasks next run.
    pub fn cancel(self) {
        self.abort.abort();
    }
}

impl<T> Future for Task<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.clock.assist(cx);
        self.output.poll_unpin(cx).map(|output| {
            output.unwrap_or_else(|_| panic!("the task panicked, or its runtime was dropped"))
        })
    }
}
