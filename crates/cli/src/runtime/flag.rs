//! A fact that a task can wait for.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    task::{Context, Poll},
};

use futures::task::AtomicWaker;

#[derive(Default)]
pub(super) struct Flag {
    raised: AtomicBool,
    waiter: AtomicWaker,
}

impl Flag {
    pub(super) fn raise(&self) {
        self.raised.store(true, Ordering::Release);
        self.waiter.wake();
    }

    pub(super) fn lower(&self) {
        self.raised.store(false, Ordering::Release);
    }

    pub(super) fn poll_raised(&self, cx: &Context<'_>) -> Poll<()> {
        if !self.raised.load(Ordering::Acquire) {
            self.waiter.register(cx.waker());
            if !self.raised.load(Ordering::Acquire) {
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    }
}

/// What the system has last said about a socket.
#[derive(Default)]
pub(super) struct Readiness {
    pub(super) readable: Flag,
    pub(super) writable: Flag,
    /// The socket has ended or failed. That is announced once, perhaps along with the last data.
    pub(super) ended: AtomicBool,
}

impl Readiness {
    pub(super) fn note(&self, event: &mio::event::Event) {
        let ended = event.is_read_closed() || event.is_write_closed() || event.is_error();
        if ended {
            self.ended.store(true, Ordering::Release);
        }
        if ended || event.is_readable() {
            self.readable.raise();
        }
        if ended || event.is_writable() {
            self.writable.raise();
        }
    }
}
