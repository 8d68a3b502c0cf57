//! A timer as a future.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Instant,
};

use super::{
    event_loop::{EventLoop, TimerKey},
    flag::Flag,
};

pub(super) struct Sleep {
    home: Arc<EventLoop>,
    key: TimerKey,
    rung: Arc<Flag>,
}

impl Sleep {
    pub(super) fn new(home: Arc<EventLoop>, deadline: Instant) -> Self {
        let rung = Arc::<Flag>::default();
        Self { key: home.set_timer(deadline, rung.clone()), home, rung }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.rung.poll_raised(cx)
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.home.cancel_timer(self.key);
    }
}
