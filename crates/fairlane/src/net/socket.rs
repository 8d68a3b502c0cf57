//! The default TCP socket, on `async-io`.

use std::{
    io::{self, IoSlice},
    net::{Shutdown, TcpStream},
    pin::Pin,
    task::{Context, Poll, ready},
};

use async_io::Async;
use futures::{AsyncRead, AsyncWrite};

/// Unlike a bare [`Async`], it sends small writes at once, and tells the peer when it is closed.
pub(crate) struct Socket {
    stream: Async<TcpStream>,
    /// The last read took all that there was, so trying another at once would be a wasted call.
    drained: bool,
}

impl Socket {
    pub(super) fn new(stream: Async<TcpStream>) -> Self {
        // This fails only if the peer has already gone, which the first read reports.
        let _ = stream.get_ref().set_nodelay(true);
        Self { stream, drained: false }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if std::mem::take(&mut self.drained) {
            ready!(self.stream.poll_readable(cx))?;
        }
        let len = ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        self.drained = (1..buffer.len()).contains(&len);
        Poll::Ready(Ok(len))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(match self.stream.get_ref().shutdown(Shutdown::Write) {
            Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
            outcome => outcome,
        })
    }
}
