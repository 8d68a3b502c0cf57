//! Writing from a buffer that a link borrows from its thread only while it has bytes to send.

use std::{
    cell::Cell,
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll, ready},
};

use super::socket::Stream;
use crate::wire::Output;

/// The most pieces in one vectored write.
const MAX_PIECES: usize = 64;

thread_local! {
    static SPARE: Cell<Option<Box<Output>>> = const { Cell::new(None) };
}

/// The writing half of a link.
#[derive(Default)]
pub(super) struct Writer {
    output: Option<Box<Output>>,
    /// Whether the stream may be holding back bytes that it has taken, as TLS does.
    unflushed: bool,
}

impl Writer {
    /// Where to put frames.
    pub(super) fn output(&mut self) -> &mut Output {
        let spare = || SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        self.output.get_or_insert_with(spare)
    }

    /// Writes all that is in the output, and flushes the stream.
    pub(super) fn poll_flush(
        &mut self,
        cx: &mut Context<'_>,
        stream: &mut dyn Stream,
    ) -> Poll<io::Result<()>> {
        if let Some(output) = &mut self.output {
            while !output.is_empty() {
                match ready!(poll_write(cx, stream, output))? {
                    0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                    len => output.advance(len),
                }
                self.unflushed = true;
            }
            let output = self.output.take();
            // This fails only while the thread is ending, when the buffer is of no more use.
            let _ = SPARE.try_with(|spare| spare.set(output));
        }
        if self.unflushed {
            ready!(Pin::new(stream).poll_flush(cx))?;
            self.unflushed = false;
        }
        Poll::Ready(Ok(()))
    }
}

fn poll_write(
    cx: &mut Context<'_>,
    stream: &mut dyn Stream,
    output: &Output,
) -> Poll<io::Result<usize>> {
    if let Some(bytes) = output.contiguous() {
        return Pin::new(stream).poll_write(cx, bytes);
    }
    let mut pieces = [IoSlice::new(&[]); MAX_PIECES];
    let count = output.gather(&mut pieces);
    Pin::new(stream).poll_write_vectored(cx, &pieces[..count])
}
