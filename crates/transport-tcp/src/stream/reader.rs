//! Reading into a buffer that the links of a thread share, so that an idle link holds none.

use std::{
    cell::Cell,
    io, mem,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker, ready},
};

use futures::task::AtomicWaker;

use super::socket::Stream;
use crate::wire::frame;

/// A read asks for about this many items, judging by the last, within the bounds below.
const ITEMS_PER_READ: usize = 1024;
const MIN_READ: usize = 32 << 10;
const MAX_READ: usize = 256 << 10;

thread_local! {
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Lends `work` the thread's buffer, with `len` bytes of anything in it.
fn with_scratch<T>(len: usize, work: impl FnOnce(&mut [u8]) -> T) -> T {
    let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
    if scratch.len() < len {
        scratch = vec![0; len.next_power_of_two()];
    }
    let outcome = work(&mut scratch[..len]);
    // This fails only while the thread is ending, when the buffer is of no more use.
    let _ = SCRATCH.try_with(|slot| slot.set(scratch));
    outcome
}

/// The reading half of a link.
pub(super) struct Reader {
    /// What was read and not used: the start of a frame, or whatever followed a bad one.
    rest: Vec<u8>,
    read_len: usize,
    readiness: Arc<Readiness>,
    /// Wakes `readiness`.
    waker: Waker,
}

/// Remembers whether the stream has called back. A task is mostly woken for other reasons, and
/// asking a socket that has nothing costs a system call.
struct Readiness {
    may_read: AtomicBool,
    task: AtomicWaker,
}

impl Wake for Readiness {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.may_read.store(true, Ordering::Release);
        self.task.wake();
    }
}

impl Reader {
    pub(super) fn new() -> Self {
        let readiness = Arc::new(Readiness { may_read: true.into(), task: AtomicWaker::new() });
        Self { rest: Vec::new(), read_len: MIN_READ, waker: readiness.clone().into(), readiness }
    }

    /// Makes the next read ask the stream, whether or not it has called back.
    pub(super) fn insist(&self) {
        self.readiness.may_read.store(true, Ordering::Release);
    }

    /// Reads at least one byte into `buffer`. The end of the stream is an error.
    pub(super) fn poll_bytes(
        &self,
        cx: &mut Context<'_>,
        stream: &mut dyn Stream,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.readiness.task.register(cx.waker());
        if !self.readiness.may_read.swap(false, Ordering::AcqRel) {
            return Poll::Pending;
        }
        let read =
            ready!(Pin::new(stream).poll_read(&mut Context::from_waker(&self.waker), buffer));
        self.insist();
        Poll::Ready(match read {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            read => read,
        })
    }

    /// Reads once, and lets `decode` take what it can use from the front of all that is unused.
    ///
    /// `decode` returns how many items it made. It is not called until a frame could be whole, so
    /// that a frame that comes byte by byte is not copied over and over.
    pub(super) fn poll_frames(
        &mut self,
        cx: &mut Context<'_>,
        stream: &mut dyn Stream,
        decode: impl FnOnce(&mut &[u8]) -> usize,
    ) -> Poll<io::Result<()>> {
        let kept = self.rest.len();
        with_scratch(kept + self.read_len, |scratch| {
            let end = kept + ready!(self.poll_bytes(cx, stream, &mut scratch[kept..]))?;
            if end < frame::wanted_len(&self.rest) {
                self.rest.extend_from_slice(&scratch[kept..end]);
                self.read_len = MAX_READ.min(2 * self.read_len);
                return Poll::Ready(Ok(()));
            }
            scratch[..kept].copy_from_slice(&self.rest);
            let mut unused = &scratch[..end];
            let items = decode(&mut unused);
            self.rest = unused.to_vec();
            self.read_len =
                (end / items.max(1)).saturating_mul(ITEMS_PER_READ).clamp(MIN_READ, MAX_READ);
            Poll::Ready(Ok(()))
        })
    }

    /// Lets `decode` go on with what it left, without reading.
    pub(super) fn retry(&mut self, decode: impl FnOnce(&mut &[u8])) {
        let rest = mem::take(&mut self.rest);
        let mut unused = &rest[..];
        decode(&mut unused);
        self.rest = unused.to_vec();
    }

    /// Reads once, and throws the bytes away.
    pub(super) fn poll_discard(
        &self,
        cx: &mut Context<'_>,
        stream: &mut dyn Stream,
    ) -> Poll<io::Result<usize>> {
        with_scratch(MAX_READ, |scratch| self.poll_bytes(cx, stream, scratch))
    }
}
