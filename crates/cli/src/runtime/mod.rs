//! The server's runtime: event loops on `mio`, each with its own tasks, sockets and timers.
//!
//! With one message in flight, a broker's time goes on system calls. Here a request and its answer
//! cost three: one wait, one read and one write.

mod event_loop;
mod flag;
mod net;
mod poller;
mod sleep;
mod watched;

use std::{
    io,
    num::NonZeroUsize,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Instant,
};

use fairlane::runtime::Runtime;
use futures::future::BoxFuture;

use self::{event_loop::EventLoop, sleep::Sleep};
pub(crate) use net::incoming;

/// Event loops that run until the process ends. A task stays on the loop that it is dealt to.
pub(crate) struct Loops {
    loops: Vec<Arc<EventLoop>>,
    dealt: AtomicUsize,
}

impl Loops {
    pub(crate) fn start(threads: NonZeroUsize) -> io::Result<Self> {
        let loops = (0..threads.get()).map(EventLoop::start).collect::<io::Result<_>>()?;
        Ok(Self { loops, dealt: AtomicUsize::new(0) })
    }
}

impl Runtime for Loops {
    fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.loops[self.dealt.fetch_add(1, Ordering::Relaxed) % self.loops.len()].spawn(task);
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        let home = EventLoop::current().unwrap_or_else(|| self.loops[0].clone());
        Box::pin(Sleep::new(home, deadline))
    }
}
