//! A stream whose other end is the test. The benchmark and the fuzz targets use it too.

use std::{
    collections::VecDeque,
    io::{self, IoSlice, Read},
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Waker},
};

use futures::{AsyncRead, AsyncWrite};

#[derive(Clone, Default)]
pub(crate) struct Pipe(Arc<Mutex<State>>);

#[derive(Default)]
pub(crate) struct State {
    pub(crate) unread: VecDeque<u8>,
    pub(crate) written: Vec<u8>,
    room: Option<usize>,
    pub(crate) is_shut: bool,
    pub(crate) reads: usize,
    pub(crate) writes: usize,
    has_ended: bool,
    reader: Option<Waker>,
    writer: Option<Waker>,
}

impl Pipe {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("nothing panics under the lock")
    }

    pub(crate) fn feed(&self, bytes: &[u8]) {
        self.state().unread.extend(bytes);
        self.call_back();
    }

    pub(crate) fn hang_up(&self) {
        self.state().has_ended = true;
        self.call_back();
    }

    /// Lets `room` more bytes be written; `None` for any number.
    pub(crate) fn set_room(&self, room: Option<usize>) {
        self.state().room = room;
        self.state().writer.take().into_iter().for_each(Waker::wake);
    }

    fn call_back(&self) {
        self.state().reader.take().into_iter().for_each(Waker::wake);
    }

    pub(crate) fn take_written(&self) -> Vec<u8> {
        std::mem::take(&mut self.state().written)
    }
}

impl AsyncRead for Pipe {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut state = self.state();
        state.reads += 1;
        if state.unread.is_empty() && !state.has_ended {
            state.reader = Some(cx.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(state.unread.read(buffer))
    }
}

impl AsyncWrite for Pipe {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut state = self.state();
        state.writes += 1;
        let mut total = 0;
        for piece in pieces {
            let len = piece.len().min(state.room.unwrap_or(usize::MAX));
            state.written.extend_from_slice(&piece[..len]);
            state.room = state.room.map(|room| room - len);
            total += len;
        }
        if total == 0 {
            state.writer = Some(cx.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(Ok(total))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.state().is_shut = true;
        Poll::Ready(Ok(()))
    }
}
