//! From URLs to a client's links.

use std::{
    io,
    net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs},
    sync::Arc,
    time::Duration,
};

use async_io::Async;
use async_trait::async_trait;
use fairlane_client::{Endpoint, Error, Result};
use fairlane_core::{
    Connector, Runtime,
    link::{ClientLink, LinkError, Peer},
    runtime::within,
};
#[cfg(feature = "tls")]
use fairlane_transport_tcp::tls::TlsConnector;
use fairlane_transport_tcp::{Stream, Url, client_link};
use futures::{
    FutureExt, TryFutureExt,
    channel::oneshot,
    future::{BoxFuture, select_ok},
};

use super::socket::Socket;

/// How long one of a host's addresses has to itself before the next is tried too (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

type Dial = dyn Fn(String, u16) -> BoxFuture<'static, io::Result<Box<dyn Stream>>> + Send + Sync;

/// The brokers that a client may reach over a network, and how.
#[derive(Default)]
pub(crate) struct Network {
    urls: Vec<String>,
    dial: Option<Arc<Dial>>,
    #[cfg(feature = "tls")]
    pub(crate) tls: Option<TlsConnector>,
}

impl Network {
    pub(crate) fn new(urls: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { urls: urls.into_iter().map(|url| url.as_ref().into()).collect(), ..Self::default() }
    }

    pub(crate) fn dial_with<F, S>(
        &mut self,
        dial: impl Fn(String, u16) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = io::Result<S>> + Send + 'static,
        S: Stream,
    {
        let erase = |stream| Box::new(stream) as Box<dyn Stream>;
        self.dial = Some(Arc::new(move |host, port| dial(host, port).map_ok(erase).boxed()));
    }

    /// Fails if any URL is wrong, so that a mistake does not wait for a failover to show.
    pub(crate) fn endpoints(&self, runtime: &Arc<dyn Runtime>) -> Result<Vec<Endpoint>> {
        self.urls.iter().map(|url| self.endpoint(url.parse().map_err(invalid)?, runtime)).collect()
    }

    fn endpoint(&self, url: Url, runtime: &Arc<dyn Runtime>) -> Result<Endpoint> {
        if url.tls.is_some() && cfg!(not(feature = "tls")) {
            return Err(invalid("amqps:// needs the `tls` feature of the fairlane crate"));
        }
        let (credentials, virtual_host) = (url.credentials.clone(), url.virtual_host.clone());
        let connector = TcpConnector {
            #[cfg(feature = "tls")]
            tls: match (&url.tls, &self.tls) {
                (Some(options), None) => Some(TlsConnector::new(options).map_err(invalid)?),
                (None, Some(_)) => {
                    return Err(invalid("TLS was set up, so use an amqps:// address"));
                }
                (_, given) => given.clone(),
            },
            url,
            runtime: runtime.clone(),
            dial: self.dial.clone(),
        };
        Ok(Endpoint::new(connector).credentials(credentials).virtual_host(virtual_host))
    }
}

fn invalid(why: impl ToString) -> Error {
    Error::Invalid(why.to_string().into())
}

struct TcpConnector {
    url: Url,
    runtime: Arc<dyn Runtime>,
    dial: Option<Arc<Dial>>,
    #[cfg(feature = "tls")]
    tls: Option<TlsConnector>,
}

#[async_trait]
impl Connector for TcpConnector {
    async fn connect(&self) -> Result<ClientLink, LinkError> {
        // The client has a time limit of its own.
        let limit = self.url.connection_timeout.filter(|limit| !limit.is_zero());
        let link = within(&*self.runtime, limit.unwrap_or(Duration::MAX), self.open()).await;
        let link = link.unwrap_or_else(|| Err(io::ErrorKind::TimedOut.into()));
        link.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", self.url)).into())
    }
}

impl TcpConnector {
    async fn open(&self) -> io::Result<ClientLink> {
        match &self.dial {
            Some(dial) => {
                self.link(dial(self.url.host.clone(), self.url.port).await?, Peer::Unknown).await
            }
            None => {
                let (socket, address) = self.first_to_answer(self.resolve().await?).await?;
                self.link(socket, Peer::Socket(address)).await
            }
        }
    }

    async fn link(&self, stream: impl Stream, peer: Peer) -> io::Result<ClientLink> {
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            let stream = tls.connect(&self.url.host, stream).await?;
            return Ok(client_link(stream, peer, self.runtime.clone(), &self.url.options));
        }
        Ok(client_link(stream, peer, self.runtime.clone(), &self.url.options))
    }

    /// Looks the host up anew each time, since a broker that fails over may move.
    async fn resolve(&self) -> io::Result<Vec<SocketAddr>> {
        if let Ok(ip) = self.url.host.parse::<IpAddr>() {
            return Ok(vec![(ip, self.url.port).into()]);
        }
        let (name, (answer, answered)) =
            ((self.url.host.clone(), self.url.port), oneshot::channel());
        self.runtime.spawn_blocking(Box::new(move || drop(answer.send(name.to_socket_addrs()))));
        Ok(answered.await.map_err(io::Error::other)??.collect())
    }

    async fn first_to_answer(
        &self,
        addresses: Vec<SocketAddr>,
    ) -> io::Result<(Socket, SocketAddr)> {
        let mut slow = Vec::new();
        let mut failure = io::Error::new(io::ErrorKind::NotFound, "the host has no address");
        for address in addresses {
            let connect = Async::<TcpStream>::connect(address);
            let mut attempt = connect.map_ok(move |stream| (Socket::new(stream), address)).boxed();
            match within(&*self.runtime, HEAD_START, &mut attempt).await {
                Some(Ok(connected)) => return Ok(connected),
                Some(Err(error)) => failure = error,
                None => slow.push(attempt),
            }
        }
        if slow.is_empty() { Err(failure) } else { Ok(select_ok(slow).await?.0) }
    }
}
