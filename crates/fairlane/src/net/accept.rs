//! From a port to a broker's links.

use std::{
    io::{self, ErrorKind},
    net::{SocketAddr, TcpListener, ToSocketAddrs},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use async_io::Async;
use fairlane_broker::Broker;
use fairlane_core::{Runtime, link::Peer};
#[cfg(feature = "tls")]
use fairlane_transport_tcp::tls::TlsAcceptor;
use fairlane_transport_tcp::{BrokerOptions, Stream, broker_link};
use futures::StreamExt;
use futures_lite::future::yield_now;
use socket2::{Domain, Type};

use super::socket::Socket;

/// Room for a fleet of workers that reconnect at once. The system may allow less.
const BACKLOG: i32 = 65_535;
/// The wait after a failed accept. The cause, usually a lack of descriptors, takes time to pass.
const PAUSE: Duration = Duration::from_millis(50);
/// How many connections are accepted before other tasks get a turn.
const BURST: usize = 64;

/// What a listener offers its clients. By default that is plain TCP with RabbitMQ's settings.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ListenOptions {
    amqp: BrokerOptions,
    #[cfg(feature = "tls")]
    tls: Option<TlsAcceptor>,
}

impl ListenOptions {
    /// The heartbeat timeout to propose, in whole seconds; zero proposes none. The default is 60 s.
    pub fn heartbeat(mut self, timeout: Duration) -> Self {
        self.amqp.heartbeat = timeout;
        self
    }

    /// The largest frame, in bytes, from 8 KiB up to the default of 128 KiB.
    pub fn frame_max(mut self, bytes: u32) -> Self {
        self.amqp.frame_max = bytes;
        self
    }

    /// Requires TLS. A handshake may take as long as the broker's limits give a login.
    #[cfg(feature = "tls")]
    pub fn tls(self, acceptor: TlsAcceptor) -> Self {
        Self { tls: Some(acceptor), ..self }
    }

    /// Has `broker` serve `stream` in the background, with heartbeats by the clock of `runtime`.
    pub(crate) fn serve(
        &self,
        broker: &Broker,
        runtime: Arc<dyn Runtime>,
        stream: impl Stream,
        peer: Peer,
    ) {
        let mut amqp = self.amqp.clone();
        amqp.max_message_size = broker.limits().message_size;
        #[cfg(feature = "tls")]
        if let Some(tls) = self.tls.clone() {
            let (broker, limit) = (broker.clone(), broker.limits().login_timeout);
            return runtime.clone().spawn(Box::pin(async move {
                match fairlane_core::runtime::within(&*runtime, limit, tls.accept(stream)).await {
                    Some(Ok(stream)) => broker.serve(broker_link(stream, peer, runtime, &amqp)),
                    Some(Err(error)) => tracing::info!(%peer, %error, "a TLS handshake failed"),
                    None => tracing::info!(%peer, "a TLS handshake took too long"),
                }
            }));
        }
        broker.serve(broker_link(stream, peer, runtime, &amqp));
    }
}

/// Binds the first of the addresses that it can. Unless `is_guarded`, all must be loopback.
pub(crate) fn bind(address: impl ToSocketAddrs, is_guarded: bool) -> io::Result<TcpListener> {
    let addresses: Vec<_> = address.to_socket_addrs()?.collect();
    if !is_guarded && let Some(open) = addresses.iter().find(|it| !Peer::Socket(**it).is_local()) {
        let why = format!(
            "will not listen on {open} with no user configured, since guest may log in only from \
             this machine; listen on 127.0.0.1, or add users with `Broker::builder().authenticator(..)`"
        );
        return Err(io::Error::new(ErrorKind::PermissionDenied, why));
    }
    let mut failure = io::Error::new(ErrorKind::InvalidInput, "there is no address to listen on");
    for address in addresses {
        match bind_one(address) {
            Ok(listener) => return Ok(listener),
            Err(error) => {
                failure =
                    io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"));
            }
        }
    }
    Err(failure)
}

fn bind_one(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // A restart must not wait for old connections to time out. On Windows it need not, and the
    // option would let another program take the port.
    socket.set_reuse_address(cfg!(not(windows)))?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

/// The connections that arrive at `listener`, as default sockets.
pub(crate) fn incoming(
    listener: TcpListener,
) -> io::Result<impl futures::Stream<Item = io::Result<(Socket, SocketAddr)>>> {
    Ok(futures::stream::unfold(Async::new(listener)?, |listener| async {
        let accepted = listener.accept().await;
        Some((accepted.map(|(stream, address)| (Socket::new(stream), address)), listener))
    }))
}

/// Passes each connection to `serve` until `incoming` ends. No error ends it or makes it spin.
pub(crate) async fn accept_all<S>(
    runtime: &dyn Runtime,
    incoming: impl futures::Stream<Item = io::Result<(S, SocketAddr)>>,
    serve: impl Fn(S, Peer),
) {
    let mut incoming = pin!(incoming.enumerate());
    let mut is_failing = false;
    while let Some((count, accepted)) = incoming.next().await {
        match accepted {
            Ok((stream, address)) => {
                is_failing = false;
                serve(stream, Peer::Socket(address));
            }
            Err(error) if is_one_connections_fault(&error) => {}
            Err(error) => {
                if !std::mem::replace(&mut is_failing, true) {
                    tracing::warn!(%error, "cannot accept connections for now; will keep trying");
                }
                runtime.sleep_until(runtime.now() + PAUSE).await;
            }
        }
        if count % BURST == BURST - 1 {
            yield_now().await;
        }
    }
}

fn is_one_connections_fault(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset)
}
