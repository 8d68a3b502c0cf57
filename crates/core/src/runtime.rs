//! What Fairlane needs from an async runtime.

use std::{
    future::poll_fn,
    pin::pin,
    sync::Arc,
    task::Context,
    time::{Duration, Instant, SystemTime},
};

use futures::{
    FutureExt,
    future::{BoxFuture, Either, select},
};

/// Spawning, sleeping and the time.
pub trait Runtime: Send + Sync + 'static {
    /// Runs `task` in the background until it ends. It must not poll `task` before it returns.
    fn spawn(&self, task: BoxFuture<'static, ()>);

    /// A future that is ready once [`now`](Self::now) has reached `deadline`.
    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()>;

    /// The monotonic time.
    fn now(&self) -> Instant {
        Instant::now()
    }

    /// The time of day.
    fn wall_time(&self) -> SystemTime {
        SystemTime::now()
    }

    /// Runs `work`, which may block its thread, where that delays no task. It must not run
    /// `work` before it returns. The default uses a shared pool of threads.
    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        blocking::unblock(work).detach();
    }

    /// Lends the calling thread to a runtime that has none of its own.
    ///
    /// Whatever a user awaits calls this before it looks for its result, and holds no lock
    /// meanwhile. Such a runtime runs its ready tasks, and wakes `cx` when more become ready.
    #[inline]
    fn assist(&self, _cx: &mut Context<'_>) {}
}

impl std::fmt::Debug for dyn Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Runtime")
    }
}

/// The moment at which `wait` will have passed, or 30 years from now if that is sooner.
pub fn deadline(runtime: &dyn Runtime, wait: Duration) -> Instant {
    // Every clock can add this.
    const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);
    runtime.now() + wait.min(FOREVER)
}

/// The output of `work`, unless it takes longer than `limit`.
pub async fn within<T>(
    runtime: &dyn Runtime,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    match select(pin!(work), runtime.sleep_until(deadline(runtime, limit))).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}

/// Runs `work`, and meanwhile [assists](Runtime::assist) a runtime that has no threads.
pub async fn assisted<T>(runtime: &dyn Runtime, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|cx| {
        runtime.assist(cx);
        work.as_mut().poll(cx)
    })
    .await
}

/// A deadline that can be moved, for hand-written futures.
pub struct Alarm {
    runtime: Arc<dyn Runtime>,
    armed: Option<(Instant, BoxFuture<'static, ()>)>,
}

impl Alarm {
    /// An alarm that is not set.
    pub fn new(runtime: Arc<dyn Runtime>) -> Self {
        Self { runtime, armed: None }
    }

    /// Whether `deadline` has come. If not, `cx` is woken no later than that.
    ///
    /// Putting the deadline off is free: the timer fires early and is only then set again.
    pub fn has_rung(&mut self, cx: &mut Context<'_>, deadline: Instant) -> bool {
        loop {
            let (at, sleep) = match &mut self.armed {
                Some((at, sleep)) if *at <= deadline => (*at, sleep),
                armed => {
                    (deadline, &mut armed.insert((deadline, self.runtime.sleep_until(deadline))).1)
                }
            };
            if sleep.poll_unpin(cx).is_pending() {
                return false;
            }
            self.armed = None;
            if at == deadline {
                return true;
            }
        }
    }
}

impl std::fmt::Debug for Alarm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Alarm").field(&self.armed.as_ref().map(|(at, _)| at)).finish()
    }
}
