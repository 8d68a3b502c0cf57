//! The task that wakes a virtual host at its deadlines.

use std::{
    future::poll_fn,
    sync::{Arc, Weak},
    task::Poll,
};

use fairlane_core::{Runtime, engine::Engine, runtime::Alarm};

use super::{Host, signal::Signal};

/// Holds the host weakly, so that a broker that nobody uses any more is dropped.
pub(super) async fn run(host: Weak<Host>, moved: Arc<Signal>, runtime: Arc<dyn Runtime>) {
    let mut alarm = Alarm::new(runtime);
    poll_fn(|cx| {
        moved.take(cx);
        let Some(host) = host.upgrade() else { return Poll::Ready(()) };
        let Some(deadline) = host.aim_timer() else { return Poll::Ready(()) };
        if deadline.is_some_and(|deadline| alarm.has_rung(cx, deadline)) {
            host.with(Engine::advance);
            // Others get a turn before the next deadline, even if that is now.
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await;
}
