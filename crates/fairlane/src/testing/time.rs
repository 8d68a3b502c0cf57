//! Moving the virtual clock while another executor runs some of the test.
//!
//! No executor says when its tasks are idle. So they are given turns until the manual runtime has
//! seen nothing happen for several in a row.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use fairlane_core::Runtime;
use fairlane_transport_mem::ManualRuntime;
use futures::task::AtomicWaker;
use futures_lite::future::yield_now;

/// How many turns without news count as idle: room for a chain of tasks that wake each other.
const QUIET_TURNS: u32 = 16;

pub(super) async fn settle(runtime: &ManualRuntime) {
    let mut lull = Lull::default();
    while !lull.is_long(runtime) {
        yield_now().await;
    }
}

pub(super) async fn advance(runtime: &ManualRuntime, duration: Duration) {
    let end = runtime.elapsed().saturating_add(duration);
    loop {
        settle(runtime).await;
        let left = end.saturating_sub(runtime.elapsed());
        let Some(wait) = runtime.until_next_deadline().filter(|wait| *wait <= left) else {
            return runtime.advance(left);
        };
        runtime.advance(wait);
    }
}

/// Awaits `future`, and calls `when_idle` whenever it and everything else waits. That returns
/// whether it has set anything in motion.
pub(super) async fn drive<T>(
    runtime: &ManualRuntime,
    future: impl Future<Output = T>,
    when_idle: impl Fn() -> bool,
) -> T {
    let relay = Arc::new(Relay { is_woken: AtomicBool::new(true), outer: AtomicWaker::new() });
    let (mut future, waker, clock) = (pin!(future), Waker::from(relay.clone()), runtime.clock());
    let mut lull = Lull::default();
    poll_fn(|cx| {
        relay.outer.register(cx.waker());
        if relay.is_woken.swap(false, Ordering::AcqRel) {
            lull.turns = 0;
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Poll::Ready(output);
            }
        }
        clock.assist(cx);
        if !lull.is_long(runtime) || relay.is_woken.load(Ordering::Acquire) {
            cx.waker().wake_by_ref();
        } else if when_idle() {
            lull.turns = 0;
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await
}

/// Counts the turns in a row in which no task of the manual runtime has run.
#[derive(Default)]
struct Lull {
    polls: u64,
    turns: u32,
}

impl Lull {
    fn is_long(&mut self, runtime: &ManualRuntime) -> bool {
        runtime.run_until_idle();
        let polls = runtime.polls();
        self.turns = if polls == self.polls { self.turns.saturating_add(1) } else { 0 };
        self.polls = polls;
        self.turns > QUIET_TURNS
    }
}

/// Notes that a future has been woken, and passes that on.
struct Relay {
    is_woken: AtomicBool,
    outer: AtomicWaker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::Release);
        self.outer.wake();
    }
}
