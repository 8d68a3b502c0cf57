//! Ending a stream so that the peer gets the last frames.
//!
//! Closing a TCP socket with input unread resets it, and the peer may then lose what it has not
//! read yet, such as the frame that says why. So input is thrown away to the end.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use fairlane_core::Runtime;

use super::{quiet::Quiet, reader::Reader, socket::Stream, writer::Writer};

/// How long to wait for a peer to hang up after a close that it has not answered.
const LINGER: Duration = Duration::from_secs(1);
/// How many reads one poll throws away, before other tasks get a turn.
const READS_PER_POLL: usize = 8;

pub(super) struct Closer {
    is_shut: bool,
    waited: Quiet,
}

impl Closer {
    pub(super) fn new(runtime: Arc<dyn Runtime>) -> Self {
        Self { is_shut: false, waited: Quiet::new(runtime) }
    }

    /// Writes what is left and shuts the stream. With `linger`, it then gives the peer a moment.
    pub(super) fn poll_close(
        &mut self,
        cx: &mut Context<'_>,
        stream: &mut dyn Stream,
        reader: &Reader,
        writer: &mut Writer,
        linger: bool,
    ) -> Poll<io::Result<()>> {
        // This comes first because a peer that is stuck in a write may not be reading.
        let peer_is_gone = discard_input(cx, stream, reader);
        if !self.is_shut {
            ready!(writer.poll_flush(cx, stream))?;
            // Everything has been written, so it is no failure if the peer has hung up by now.
            _ = ready!(Pin::new(stream).poll_close(cx));
            self.is_shut = true;
        }
        match !linger || peer_is_gone || self.waited.has_lasted(cx, LINGER) {
            true => Poll::Ready(Ok(())),
            false => Poll::Pending,
        }
    }
}

/// Returns whether the input has ended. If not, `cx` is woken when there is more.
fn discard_input(cx: &mut Context<'_>, stream: &mut dyn Stream, reader: &Reader) -> bool {
    reader.insist();
    for _ in 0..READS_PER_POLL {
        match reader.poll_discard(cx, stream) {
            Poll::Ready(Ok(_)) => {}
            Poll::Ready(Err(_)) => return true,
            Poll::Pending => return false,
        }
    }
    cx.waker().wake_by_ref();
    false
}
