//! TCP for the server's tasks.

use std::{
    future::poll_fn,
    io::{self, IoSlice, Read, Write},
    net::{Shutdown, SocketAddr},
    pin::Pin,
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite};
use socket2::{Domain, Socket, Type};

use super::watched::{Direction, Watched};

/// Room for a fleet of workers that reconnect at once. The system may allow less.
const BACKLOG: i32 = 65_535;

pub(crate) struct TcpListener(Watched<mio::net::TcpListener>);

impl TcpListener {
    pub(crate) fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        // On Unix this lets a restarted server have its port back. On Windows it would share it.
        socket.set_reuse_address(cfg!(unix))?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        socket.listen(BACKLOG)?;
        Ok(Self(Watched::new(mio::net::TcpListener::from_std(socket.into()))))
    }

    pub(crate) fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.socket.local_addr()
    }

    pub(crate) async fn accept(&mut self) -> io::Result<(TcpStream, SocketAddr)> {
        let (socket, peer) =
            poll_fn(|cx| self.0.poll_call(cx, Direction::Read, |it| it.accept(), |_| false))
                .await?;
        socket.set_nodelay(true)?;
        Ok((TcpStream(Watched::new(socket)), peer))
    }
}

pub(crate) struct TcpStream(Watched<mio::net::TcpStream>);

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
