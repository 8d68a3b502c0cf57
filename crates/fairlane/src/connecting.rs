//! Getting a [`Client`].

use std::{
    fmt, mem,
    panic::AssertUnwindSafe,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use fairlane_client::{Backoff, Client, Endpoint, Error, Options, Result};
use fairlane_core::{Connector, Runtime, access::Credentials};
use futures::{FutureExt, future::BoxFuture};

#[cfg(feature = "tcp")]
use crate::net::dial::Network;
use crate::runtime::DefaultRuntime;

const NEEDS_RUNTIME: &str = "connecting panicked on Fairlane's own threads; if the connector or the \
    sockets need your runtime, as tokio's do, pass it to `Connecting::runtime`";

/// Connects to Fairlane or RabbitMQ at an `amqp://` or `amqps://` [URL](crate::net::Url).
///
/// It fails at once if the broker cannot be reached or refuses the login. After that, the client
/// reconnects by itself.
///
/// ```no_run
/// # async fn example() -> fairlane::Result<()> {
/// let client = fairlane::connect("amqp://localhost").await?;
///
/// let client = fairlane::connect("amqp://worker:secret@queue.example/orders").name("resizer").await?;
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
///
/// A connector that works only inside your runtime, as tokio's sockets do, needs
/// [`runtime`](Connecting::runtime) too.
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

    /// What operators see the connection, and its consumers, called.
    pub fn name(self, name: impl Into<String>) -> Self {
        self.change(|options| options.name(name))
    }

    /// How long logging in to one address may take, and how long closing may. The default is
    /// 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.change(|options| options.timeout(timeout))
    }

    /// The wait before each round of attempts to reconnect. The default doubles from 100 ms to
    /// 5 seconds.
    pub fn reconnect_backoff(self, backoff: Backoff) -> Self {
        self.change(|options| options.reconnect_backoff(backoff))
    }

    /// Ends the client when its connection is lost.
    pub fn no_reconnect(self) -> Self {
        self.change(Options::no_reconnect)
    }

    fn change(mut self, change: impl FnOnce(Options) -> Options) -> Self {
        self.plan.options = change(self.plan.options);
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
    /// makes a socket fast. Tokio's sockets need [`runtime`](Self::runtime) too.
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
    async fn carry_out(mut self) -> Result<Client> {
        if let Some(runtime) = self.runtime.take() {
            return self.connect_on(runtime).await;
        }
        // Reconnects run on Fairlane's threads. So does this, or a connector that cannot run there
        // would seem to work until the first outage.
        let connecting = AssertUnwindSafe(self.connect_on(Arc::new(DefaultRuntime)));
        let (task, outcome) = connecting.catch_unwind().remote_handle();
        DefaultRuntime.spawn(task.boxed());
        outcome.await.unwrap_or(Err(Error::Invalid(NEEDS_RUNTIME.into())))
    }

    async fn connect_on(self, runtime: Arc<dyn Runtime>) -> Result<Client> {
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
        fairlane_client::connect(Vec::from_iter(endpoints), runtime, self.options).await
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
