//! A socket that is tried only when the system has said that it is ready.

use std::{
    io,
    sync::{Arc, atomic::Ordering},
    task::{Context, Poll, ready},
};

use mio::{Token, event::Source};

use super::{event_loop::EventLoop, flag::Readiness};

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Read,
    Write,
}

/// The socket is watched by the loop that uses it. So its readiness is raised and lowered on one
/// thread, and no event can slip in between a call and what is concluded from it.
pub(super) struct Watched<S: Source> {
    pub(super) socket: S,
    watch: Option<Watch>,
}

struct Watch {
    home: Arc<EventLoop>,
    token: Token,
    readiness: Arc<Readiness>,
}

impl<S: Source> Watched<S> {
    pub(super) fn new(socket: S) -> Self {
        Self { socket, watch: None }
    }

    /// Makes `call` once the socket is ready. `fell_short` tells from its result that the socket
    /// has run dry or filled up, which saves the call that would fail.
    pub(super) fn poll_call<T>(
        &mut self,
        cx: &Context<'_>,
        direction: Direction,
        mut call: impl FnMut(&mut S) -> io::Result<T>,
        fell_short: impl FnOnce(&T) -> bool,
    ) -> Poll<io::Result<T>> {
        let Watch { readiness, .. } = match &self.watch {
            Some(watch) if watch.home.is_current() => watch,
            _ => {
                let watch = self.move_here()?;
                self.watch.insert(watch)
            }
        };
        let flag = match direction {
            Direction::Read => &readiness.readable,
            Direction::Write => &readiness.writable,
        };
        let outcome = loop {
            ready!(flag.poll_raised(cx));
            match call(&mut self.socket) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => flag.lower(),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => break outcome?,
            }
        };
        // On Windows, only a call that would block makes `mio` listen again.
        if cfg!(unix) && fell_short(&outcome) && !readiness.ended.load(Ordering::Acquire) {
            flag.lower();
        }
        Poll::Ready(Ok(outcome))
    }

    #[cold]
    fn move_here(&mut self) -> io::Result<Watch> {
        let home = EventLoop::current()
            .ok_or_else(|| io::Error::other("a socket was used outside the server's tasks"))?;
        self.leave()?;
        let readiness = Arc::<Readiness>::default();
        Ok(Watch { token: home.watch(&mut self.socket, readiness.clone())?, home, readiness })
    }

    fn leave(&mut self) -> io::Result<()> {
        self.watch.take().map_or(Ok(()), |watch| watch.home.forget(&mut self.socket, watch.token))
    }
}

impl<S: Source> Drop for Watched<S> {
    fn drop(&mut self) {
        // Closing the socket ends the watch in any case.
        let _ = self.leave();
    }
}
