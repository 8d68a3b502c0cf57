//! What runs Fairlane's background tasks and timers.
//!
//! [`DefaultRuntime`] needs no set-up and works beside any executor. Implement [`Runtime`] to keep
//! everything on your own executor's threads, which saves a hop between threads on each round trip.

use std::{
    future::pending,
    num::NonZero,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Instant,
};

use async_executor::Executor;
pub use fairlane_core::runtime::Runtime;
#[cfg(feature = "broker")]
pub use fairlane_transport_mem::{Clock, ManualRuntime, Task};
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;

static EXECUTOR: Executor<'static> = Executor::new();
static TASKS: AtomicUsize = AtomicUsize::new(0);
static THREADS: Mutex<usize> = Mutex::new(0);
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// Threads of Fairlane's own, on `async-io`, shared by the whole process.
///
/// They start as they are needed: one for each connection or broker, up to one for each core. They
/// sleep when there is nothing to do. Handlers never run on them, so one that blocks its thread
/// does not stop heartbeats.
#[derive(Clone, Copy, Debug, Default)]
pub struct DefaultRuntime;

impl Runtime for DefaultRuntime {
    fn spawn(&self, task: BoxFuture<'static, ()>) {
        let (counted, tasks) = Counted::new();
        ensure_threads(tasks.min(*CORES));
        EXECUTOR.spawn(task.map(|()| drop(counted))).detach();
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        async_io::Timer::at(deadline).map(drop).boxed()
    }
}

/// Counts a task until it ends, by a panic too.
struct Counted;

impl Counted {
    fn new() -> (Self, usize) {
        (Self, TASKS.fetch_add(1, Ordering::Relaxed) + 1)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        TASKS.fetch_sub(1, Ordering::Relaxed);
    }
}

fn ensure_threads(wanted: usize) {
    let mut threads = THREADS.lock();
    if *threads < wanted {
        let thread = thread::Builder::new().name("fairlane".into());
        match thread.spawn(|| async_io::block_on(EXECUTOR.run(pending::<()>()))) {
            Ok(_) => *threads += 1,
            Err(error) => assert!(*threads > 0, "cannot start a thread for Fairlane: {error}"),
        }
    }
}
