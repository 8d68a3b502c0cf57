//! TCP for the server's tasks.

use std::{
    io::{self, IoSlice, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener},
    pin::Pin,
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite, Stream, stream};

use super::watched::{Direction, Watched};

/// The connections that arrive at `listener`, which must be non-blocking. They and the stream work
/// only inside the runtime's tasks.
pub(crate) fn incoming(
    listener: TcpListener,
) -> impl Stream<Item = io::Result<(TcpStream, SocketAddr)>> {
    let mut listener = Watched::new(mio::net::TcpListener::from_std(listener));
    stream::poll_fn(move |cx| {
        let accepted = listener.poll_call(cx, Direction::Read, |it| it.accept(), |_| false);
        accepted.map_ok(|(socket, peer)| (TcpStream::new(socket), peer)).map(Some)
    })
}

pub(crate) struct TcpStream(Watched<mio::net::TcpStream>);

impl TcpStream {
    fn new(socket: mio::net::TcpStream) -> Self {
        // If the peer is gone by now, reading will say so.
        let _ = socket.set_nodelay(true);
        Self(Watched::new(socket))
    }
}

impl AsyncRead for TcpStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let room = buffer.len();
        self.0.poll_call(cx, Direction::Read, |it| it.read(buffer), |len| (1..room).contains(len))
    }
}

impl AsyncWrite for TcpStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.0.poll_call(cx, Direction::Write, |it| it.write(bytes), |&len| len < bytes.len())
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let total: usize = pieces.iter().map(|piece| piece.len()).sum();
        self.0.poll_call(cx, Direction::Write, |it| it.write_vectored(pieces), |&len| len < total)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.0.socket.shutdown(Shutdown::Write))
    }
}
