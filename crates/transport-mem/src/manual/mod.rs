//! A runtime with no thread and no real time.

mod clock;
mod executor;
mod timers;

use std::{
    ops::RangeInclusive,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
    time::{Duration, Instant},
};

pub use clock::{Clock, Task};
use fairlane_core::Runtime;

use self::{clock::Latency, executor::Executor, timers::Timers};
use crate::sync::Mutex;

/// Tasks that are polled this often while the clock stands still are taken to be spinning.
const MOST_POLLS: usize = 20_000_000;
/// Where the clock stops: far beyond any test, and near enough for `Instant` on every platform.
const END_OF_TIME: Duration = Duration::from_secs(200 * 365 * 86_400);

/// A deterministic executor with a virtual clock.
///
/// Tasks run only inside its methods, and inside [`Runtime::assist`], which lets a client on this
/// runtime be awaited under any other executor. The clock moves only when it is told to, and stops
/// after 200 years. Dropping the runtime drops its tasks, whoever still has a handle.
///
/// ```
/// use std::time::Duration;
///
/// let runtime = fairlane_transport_mem::ManualRuntime::new();
/// let (clock, hour) = (runtime.clock(), Duration::from_secs(3600));
/// let task = runtime.spawn(async move { clock.sleep(hour).await });
/// runtime.block_on(task);
/// assert_eq!(runtime.elapsed(), hour);
/// ```
#[derive(Debug)]
pub struct ManualRuntime {
    clock: Clock,
}

impl ManualRuntime {
    /// A runtime that runs tasks in the order that they were woken.
    pub fn new() -> Self {
        Self::with(None, fastrand::Rng::with_seed(0))
    }

    /// A runtime that runs ready tasks in an order that `seed` decides.
    pub fn seeded(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self::with(Some(rng.fork()), rng)
    }

    fn with(shuffle: Option<fastrand::Rng>, rng: fastrand::Rng) -> Self {
        let clock = Clock {
            executor: Arc::new(Executor::new(shuffle)),
            timers: Arc::new(Timers::new()),
            blocking: Arc::new(Mutex::new(Latency { range: Duration::ZERO..=Duration::ZERO, rng })),
            origin: Instant::now(),
        };
        Self { clock }
    }

    /// Makes each piece of blocking work, such as a write to disk, wait for a time that the seed
    /// draws from `range`. By default it does not wait.
    pub fn set_blocking_latency(&self, range: RangeInclusive<Duration>) {
        self.clock.blocking.lock().range = range;
    }

    /// What to build brokers, clients and links with.
    pub fn handle(&self) -> Arc<dyn Runtime> {
        Arc::new(self.clock())
    }

    /// What tasks sleep and tell the time with.
    pub fn clock(&self) -> Clock {
        self.clock.clone()
    }

    /// How much virtual time has passed.
    pub fn elapsed(&self) -> Duration {
        self.clock.elapsed()
    }

    /// How long until the next timer fires, if any is set.
    pub fn until_next_deadline(&self) -> Option<Duration> {
        let next = self.clock.timers.next_deadline().filter(|&next| next <= END_OF_TIME)?;
        Some(next.saturating_sub(self.elapsed()))
    }

    /// How many times tasks have been polled. If it has not changed, nothing has happened.
    pub fn polls(&self) -> u64 {
        self.clock.executor.polls()
    }

    /// How many tasks have not ended.
    pub fn task_count(&self) -> usize {
        self.clock.executor.task_count()
    }

    /// See [`Clock::spawn`].
    pub fn spawn<F>(&self, future: F) -> Task<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.clock.spawn(future)
    }

    /// Runs tasks until all of them wait. The clock stands still. From a task, it does nothing.
    ///
    /// # Panics
    ///
    /// If a task panics, or tasks are still busy after 20 million polls.
    pub fn run_until_idle(&self) {
        if let Some(turn) = self.clock.executor.take_turn() {
            assert!(turn.run(MOST_POLLS), "{SPINNING}");
        }
    }

    /// Moves the clock on by `duration`, and runs until idle at the start and at every deadline.
    ///
    /// # Panics
    ///
    /// As [`run_until_idle`](Self::run_until_idle), and if a task calls it.
    pub fn advance(&self, duration: Duration) {
        let turn = self.clock.executor.take_turn().expect(NOT_FROM_A_TASK);
        let end = self.after(duration);
        loop {
            assert!(turn.run(MOST_POLLS), "{SPINNING}");
            if !self.clock.timers.step(end) {
                return;
            }
        }
    }

    /// Runs until idle, then [advances](Self::advance) to the next deadline. `false` if there is
    /// none.
    pub fn advance_to_next_deadline(&self) -> bool {
        self.run_until_idle();
        self.until_next_deadline().map(|wait| self.advance(wait)).is_some()
    }

    /// Runs `future` and the tasks until `future` is done, and jumps the clock to the next
    /// deadline whenever all of them wait.
    ///
    /// # Panics
    ///
    /// As [`advance`](Self::advance), and if `future` waits while no task is ready and no timer
    /// is set. So it must not wait for another thread.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.run(future, None)
            .expect("the future would wait forever: no task is ready and no timer is set")
    }

    /// [`block_on`](Self::block_on), but gives up once `limit` of virtual time has passed.
    pub fn block_on_for<T>(&self, limit: Duration, future: impl Future<Output = T>) -> Option<T> {
        self.run(future, Some(self.after(limit)))
    }

    fn after(&self, duration: Duration) -> Duration {
        self.elapsed().saturating_add(duration).min(END_OF_TIME)
    }

    fn run<T>(&self, future: impl Future<Output = T>, end: Option<Duration>) -> Option<T> {
        let mut future = pin!(future);
        let woken = Arc::new(Flag(AtomicBool::new(true)));
        let waker = Waker::from(woken.clone());
        let mut polls = 0;
        loop {
            if woken.0.swap(false, Ordering::AcqRel)
                && let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker))
            {
                return Some(output);
            }
            let turn = self.clock.executor.take_turn().expect(NOT_FROM_A_TASK);
            if turn.poll_next() || woken.0.load(Ordering::Acquire) {
                polls += 1;
                assert!(polls < MOST_POLLS, "{SPINNING}");
                continue;
            }
            polls = 0;
            let limit = end.or_else(|| Some(self.after(self.until_next_deadline()?)))?;
            if !self.clock.timers.step(limit) {
                return None;
            }
        }
    }
}

const SPINNING: &str = "tasks keep waking each other without ever waiting for the clock; \
                        is a message being requeued forever with no delay?";
const NOT_FROM_A_TASK: &str = "a task cannot move the clock that it runs on; let it sleep instead";

impl Default for ManualRuntime {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for ManualRuntime {
    fn drop(&mut self) {
        self.clock.executor.close();
        self.clock.timers.clear();
    }
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Release);
    }
}
