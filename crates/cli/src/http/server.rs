//! The thread that accepts HTTP connections. Nothing that it does runs where deliveries do.

use std::{
    convert::Infallible,
    io::{self, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    pin::pin,
    rc::Rc,
    thread,
    time::Duration,
};

use async_executor::LocalExecutor;
use async_io::{Async, Timer};
use fairlane::{broker::BrokerHandle, link::Peer};
use futures::future::select;
use hyper::{server::conn::http1, service::service_fn};
use smol_hyper::rt::{FuturesIo, SmolTimer};

use super::{guard::Gate, routes};

const MAX_CONNECTIONS: usize = 256;
/// The most bytes in a request's line and headers. No request has a body.
const MAX_HEAD: usize = 64 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait after a failure to accept, such as for want of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const TOO_BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nserver: Fairlane\r\n\
    connection: close\r\n\r\n{\"error\":\"too many HTTP connections are open\"}";

pub(super) fn spawn(broker: BrokerHandle, listener: TcpListener) -> io::Result<()> {
    let is_private = Peer::Socket(listener.local_addr()?).is_local();
    let listener = Async::new(listener)?;
    thread::Builder::new().name("fairlane-http".into()).spawn(move || {
        let (executor, stopping) = (LocalExecutor::new(), broker.stopping());
        let accepting = accept(&executor, &listener, Rc::new(Gate { broker, is_private }));
        async_io::block_on(executor.run(select(pin!(accepting), pin!(stopping))));
    })?;
    Ok(())
}

async fn accept(executor: &LocalExecutor<'_>, listener: &Async<TcpListener>, gate: Rc<Gate>) {
    loop {
        match listener.accept().await {
            // Each connection holds one reference to the gate, and this loop holds another.
            Ok((socket, _)) if Rc::strong_count(&gate) > MAX_CONNECTIONS => {
                let _ = socket.get_ref().write(TOO_BUSY);
            }
            Ok((socket, peer)) => executor.spawn(serve(gate.clone(), socket, peer)).detach(),
            Err(error) => {
                tracing::debug!(%error, "cannot accept an HTTP connection");
                Timer::after(ACCEPT_PAUSE).await;
            }
        }
    }
}

/// A connection carries one request, so a stranger can hold it for no longer than the timeout.
async fn serve(gate: Rc<Gate>, socket: Async<TcpStream>, peer: SocketAddr) {
    let _ = socket.get_ref().set_nodelay(true);
    let gate = &*gate;
    let service = service_fn(|request| async move {
        Ok::<_, Infallible>(routes::respond(gate, request, peer).await)
    });
    let connection = http1::Builder::new()
        .keep_alive(false)
        .max_buf_size(MAX_HEAD)
        .timer(SmolTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .serve_connection(FuturesIo::new(socket), service);
    if let Err(error) = connection.await {
        tracing::debug!(%peer, %error, "an HTTP connection failed");
    }
}
