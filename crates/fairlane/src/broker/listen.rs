//! Serving AMQP clients over sockets.

use std::{
    io,
    net::{SocketAddr, TcpListener, ToSocketAddrs},
};

use fairlane_core::{link::Peer, runtime::assisted};
use futures::{FutureExt, StreamExt};

use super::handle::Broker;
use crate::net::{ListenOptions, Stream, accept};

impl Broker {
    /// Serves AMQP 0-9-1 at `address` until the broker stops or is dropped, and returns the address
    /// that was bound: with the real port if given port 0.
    ///
    /// An address beyond loopback is refused unless the broker has an
    /// [`authenticator`](super::BrokerBuilder::authenticator).
    pub fn listen(&self, address: impl ToSocketAddrs) -> io::Result<SocketAddr> {
        self.listen_with(address, ListenOptions::default())
    }

    /// [`listen`](Self::listen), with TLS or other settings.
    pub fn listen_with(
        &self,
        address: impl ToSocketAddrs,
        options: ListenOptions,
    ) -> io::Result<SocketAddr> {
        let listener = self.bind(address)?;
        let bound = listener.local_addr()?;
        self.accept(accept::incoming(listener)?, options);
        Ok(bound)
    }

    /// The first half of [`listen`](Self::listen), for a runtime with sockets of its own: a
    /// non-blocking listener with a large backlog, under the same rule about loopback.
    pub fn bind(&self, address: impl ToSocketAddrs) -> io::Result<TcpListener> {
        accept::bind(address, self.has_users())
    }

    /// The second half of [`listen`](Self::listen): serves each socket that `incoming` yields, with
    /// its peer's address. After an error, such as a lack of descriptors, it pauses and goes on.
    pub fn accept<S: Stream>(
        &self,
        incoming: impl futures::Stream<Item = io::Result<(S, SocketAddr)>> + Send + 'static,
        options: ListenOptions,
    ) {
        let (handle, incoming) = ((**self).clone(), incoming.take_until(self.stopping()));
        self.ports.spawn(&**self.runtime(), async move {
            let runtime = handle.runtime();
            let serve = |stream, peer| options.serve(&handle, runtime.clone(), stream, peer);
            accept::accept_all(&**runtime, incoming, serve).await;
        });
    }

    /// Serves AMQP 0-9-1 on one open stream of any kind, such as a Unix socket.
    pub fn serve_stream(&self, stream: impl Stream, peer: Peer, options: &ListenOptions) {
        options.serve(self, self.runtime().clone(), stream, peer);
    }

    pub(super) async fn ports_closed(&self) {
        assisted(&**self.runtime(), self.ports.join().map(drop)).await;
    }
}
