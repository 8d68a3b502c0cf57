//! Getting a [`Client`].

use std::{
    fmt, mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use fairlane_client::{Client, Endpoint, Options, Result};
use fairlane_core::{Connector, Runtime, access::Credentials};
use futures::{FutureExt, future::BoxFuture};

#[cfg(feature = "tcp")]
use crate::net::dial::Network;
use crate::runtime::DefaultRuntime;

/// Connects to Fairlane or RabbitMQ at an `amqp://` or `amqps://` [URL](crate::net::Url).
///
/// It fails at once if the broker cannot be reached or refuses the login. After that, the client
/// reconnects by itself.
///
/// ```no_run
/// # async fn example() -> fairlane::Result<()> {
/// let client = fairlane::connect("amqp://localhost").await?;
///
/// let named = fairlane::Options::default().name("resizer");
/// let client = fairlane::connect("amqp://worker:secret@queue.example/orders").options(named).await?;
/// # Ok(())
/// # }
/// ```
#[cfg(feature = "tcp")]
pub fn connect(url: impl AsRef<str>) -> Connecting {
    connect_any([url])
}

/// Like [`connect`], to the first of `urls` that answers. When its connection breaks, the client
/// fails over to the next.
#[cfg(feature = "tcp")]
pub fn connect_any(urls: impl IntoIterator<Item: AsRef<str>>) -> Connecting {
    Connecting::new(Plan { network: Network::new(urls), ..Plan::default() })
}

/// Connects over the links that `connector` makes: a transport of your own.
pub fn connect_via(connector: impl Connector) -> Connecting {
    Connecting::new(Plan { endpoint: Some(Endpoint::new(connector)), ..Plan::default() })
}

/// A future that gives a [`Client`]. Set its options before awaiting it.
#[must_use = "nothing connects until this is awaited"]
pub struct Connecting {
    plan: Plan,
    started: Option<BoxFuture<'static, Result<Client>>>,
}

#[derive(Default)]
struct Plan {
    endpoint: Option<Endpoint>,
    #[cfg(feature = "tcp")]
    network: Network,
    runtime: Option<Arc<dyn Runtime>>,
    options: Options,
    credentials: Option<Credentials>,
    virtual_host: Option<String>,
}

impl Connecting {
    fn new(plan: Plan) -> Self {
        Self { plan, started: None }
    }

    /// Sets the connection's name, its timeout and how it reconnects.
    pub fn options(mut self, options: Options) -> Self {
        self.plan.options = options;
        self
    }

    /// Logs in as this user, whatever a URL says. The default is guest/guest.
    pub fn login(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        self.plan.credentials = Some(Credentials::new(user, password));
        self
    }

    /// Enters this virtual host, whatever a URL says. The default is `/`.
    pub fn virtual_host(mut self, name: impl Into<String>) -> Self {
        self.plan.virtual_host = Some(name.into());
        self
    }

    /// Runs the connection's task and timers on `runtime`. Heartbeats then stop while all its
    /// threads are blocked.
    pub fn runtime(mut self, runtime: Arc<dyn Runtime>) -> Self {
        self.plan.runtime = Some(runtime);
        self
    }

    /// Opens the socket for a URL's host and port with `dial`: your runtime's own, or one through a
    /// proxy. TLS, if the URL asks for it, goes on top. See [`Stream`](crate::net::Stream) for what
    /// makes a socket fast.
    #[cfg(feature = "tcp")]
    pub fn sockets<F, S>(mut self, dial: impl Fn(String, u16) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = std::io::Result<S>> + Send + 'static,
        S: crate::net::Stream,
    {
        self.plan.network.dial_with(dial);
        self
    }

    /// Secures `amqps://` connections with `connector`, in place of the files that a URL names.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, connector: crate::net::tls::TlsConnector) -> Self {
        self.plan.network.tls = Some(connector);
        self
    }
}

impl Plan {
    async fn carry_out(self) -> Result<Client> {
        let runtime = self.runtime.unwrap_or_else(|| Arc::new(DefaultRuntime));
        let endpoints = self.endpoint.into_iter();
        #[cfg(feature = "tcp")]
        let endpoints = endpoints.chain(self.network.endpoints(&runtime)?);
        let endpoints = endpoints.map(|mut endpoint| {
            if let Some(credentials) = &self.credentials {
                endpoint = endpoint.credentials(credentials.clone());
            }
            if let Some(name) = &self.virtual_host {
                endpoint = endpoint.virtual_host(name);
            }
            endpoint
        });
        Client::connect(Vec::from_iter(endpoints), runtime, self.options).await
    }
}

impl Future for Connecting {
    type Output = Result<Client>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { plan, started } = self.get_mut();
        started.get_or_insert_with(|| mem::take(plan).carry_out().boxed()).poll_unpin(cx)
    }
}

impl fmt::Debug for Connecting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connecting").field("options", &self.plan.options).finish_non_exhaustive()
    }
}
