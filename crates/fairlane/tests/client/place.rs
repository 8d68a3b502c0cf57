//! Where a test runs: a broker, a way to reach it, and an executor.

use std::{
    net::TcpStream,
    process,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, Instant, UNIX_EPOCH},
};

use async_io::{Async, Timer};
use fairlane::{
    Backoff, Broker, Client, Consumer, Delivery, Job, Queue, Status, async_trait,
    link::{ClientLink, Connector, LinkError, Peer, pair},
    runtime::{DefaultRuntime, Runtime},
};
use fairlane_client::{Endpoint, Options};
use fairlane_transport_tcp::{Url, client_link};
use futures::{
    FutureExt, StreamExt, TryStreamExt,
    future::{BoxFuture, Either, LocalBoxFuture, ready, select},
};

use crate::tap::Tap;

pub(crate) type Test<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// A test that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transport {
    Memory,
    Tcp,
    /// Fairlane over TCP, which the client takes for a standard broker.
    NoExtensions,
    RabbitMq,
}

#[derive(Clone, Copy)]
pub(crate) enum Executor {
    Tokio,
    AsyncStd,
    Futures,
}

impl Executor {
    pub(crate) fn block_on<T>(self, future: impl Future<Output = T>) -> T {
        match self {
            Self::Tokio => {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
                runtime.expect("tokio starts").block_on(future)
            }
            Self::AsyncStd => async_std::task::block_on(future),
            Self::Futures => futures::executor::block_on(future),
        }
    }
}

pub(crate) fn run(
    transport: Transport,
    executor: Executor,
    test: fn(Place) -> LocalBoxFuture<'static, Test>,
) {
    let runtime: Arc<dyn Runtime> = match executor {
        Executor::Tokio => Arc::new(Tokio),
        _ => Arc::new(DefaultRuntime),
    };
    let place = Place::new(transport, runtime).expect("the broker starts");
    match executor.block_on(select(test(place), Timer::after(PATIENCE))) {
        Either::Left((outcome, _)) => outcome.expect("the test succeeds"),
        Either::Right(_) => panic!("the test has hung"),
    }
}

pub(crate) struct Place {
    /// Around the links of [`Place::client`].
    pub(crate) tap: Tap,
    pub(crate) extensions: bool,
    pub(crate) has_frames: bool,
    connector: Arc<dyn Connector>,
    url: Url,
    runtime: Arc<dyn Runtime>,
    prefix: String,
    _broker: Broker,
}

impl Place {
    fn new(transport: Transport, runtime: Arc<dyn Runtime>) -> Test<Self> {
        static PLACES: AtomicU32 = AtomicU32::new(0);
        let broker = Broker::in_memory();
        let url: Url = match transport {
            Transport::Memory => "amqp://".parse()?,
            Transport::RabbitMq => {
                std::env::var("AMQP_URL").map_err(|_| "set AMQP_URL")?.parse()?
            }
            _ => format!("amqp://{}", broker.listen("127.0.0.1:0")?).parse()?,
        };
        let connector: Arc<dyn Connector> = match transport {
            Transport::Memory => Arc::new(InMemory(broker.clone())),
            _ => Arc::new(OverTcp(url.clone())),
        };
        let tap = Tap::default();
        if transport == Transport::NoExtensions {
            tap.hide_extensions();
        }
        let (started, count) = (UNIX_EPOCH.elapsed()?, PLACES.fetch_add(1, Ordering::Relaxed));
        Ok(Self {
            tap,
            extensions: matches!(transport, Transport::Memory | Transport::Tcp),
            has_frames: transport != Transport::Memory,
            connector,
            url,
            runtime,
            prefix: format!("test-{}-{}-{count}", started.as_secs(), process::id()),
            _broker: broker,
        })
    }

    /// A name that no other test uses.
    pub(crate) fn name(&self, name: &str) -> String {
        format!("{}.{name}", self.prefix)
    }

    pub(crate) fn options() -> Options {
        let wait = Duration::from_millis(2);
        Options::default().reconnect_backoff(Backoff::exponential(wait, wait * 100))
    }

    pub(crate) fn endpoint(&self, tap: &Tap) -> Endpoint {
        Endpoint::new(tap.around(self.connector.clone()))
            .credentials(self.url.credentials.clone())
            .virtual_host(self.url.virtual_host.clone())
    }

    pub(crate) async fn connect(
        &self,
        endpoints: impl Into<Vec<Endpoint>>,
        options: Options,
    ) -> fairlane::Result<Client> {
        fairlane_client::connect(endpoints.into(), self.runtime.clone(), options).await
    }

    pub(crate) async fn client(&self) -> fairlane::Result<Client> {
        self.connect([self.endpoint(&self.tap)], Self::options()).await
    }

    /// A client that the tap does not touch.
    pub(crate) async fn other_client(&self) -> fairlane::Result<Client> {
        self.connect([self.endpoint(&Tap::default())], Self::options()).await
    }

    pub(crate) async fn queue(&self) -> Test<(Client, Queue)> {
        let client = self.client().await?;
        let jobs = client.queue(self.name("jobs")).declare().await?;
        Ok((client, jobs))
    }

    /// The same queue, through another connection.
    pub(crate) async fn elsewhere(&self, queue: &Queue) -> Test<Queue> {
        Ok(self.other_client().await?.queue(queue.name()).existing().await?)
    }

    /// Cuts the client's link, and waits until it has another.
    pub(crate) async fn reconnect(&self, client: &Client) -> Test {
        let changes = client.watch().skip(1);
        self.tap.cut();
        let restored = changes.any(|status| ready(matches!(status, Status::Connected))).await;
        if restored { Ok(()) } else { Err("the client has stopped".into()) }
    }
}

/// Waits for what a broker does in the background, and tells no client about.
pub(crate) async fn until(mut condition: impl AsyncFnMut() -> Test<bool>) -> Test {
    while !condition().await? {
        Timer::after(Duration::from_millis(1)).await;
    }
    Ok(())
}

pub(crate) async fn until_ready(queue: &Queue, ready: u32) -> Test {
    until(async || Ok(queue.counts().await?.ready == ready)).await
}

pub(crate) fn text(job: &Job) -> &str {
    str::from_utf8(job.body()).expect("the tests publish text")
}

pub(crate) async fn next(consumer: &mut Consumer) -> Test<Delivery> {
    Ok(consumer.try_next().await?.ok_or("the consumer has ended")?)
}

/// The queue's next message, whenever it comes.
pub(crate) async fn take(queue: &Queue) -> Test<Delivery> {
    until(async || Ok(queue.counts().await?.ready > 0)).await?;
    Ok(queue.get().await?.ok_or("the message has gone")?)
}

/// Acks what is ready now, and returns the bodies.
pub(crate) async fn drain(queue: &Queue) -> Test<Vec<String>> {
    let mut bodies = Vec::new();
    while let Some(job) = queue.get().await? {
        bodies.push(text(&job).to_owned());
        job.ack().await?;
    }
    Ok(bodies)
}

pub(crate) struct InMemory(pub(crate) Broker);

#[async_trait]
impl Connector for InMemory {
    async fn connect(&self) -> Result<ClientLink, LinkError> {
        let (client, broker) = pair();
        self.0.serve(broker);
        Ok(client)
    }
}

struct OverTcp(Url);

#[async_trait]
impl Connector for OverTcp {
    async fn connect(&self) -> Result<ClientLink, LinkError> {
        let socket = TcpStream::connect((self.0.host.as_str(), self.0.port))?;
        socket.set_nodelay(true)?;
        let runtime = Arc::new(DefaultRuntime);
        Ok(client_link(Async::new(socket)?, Peer::Unknown, runtime, &self.0.options))
    }
}

/// Puts the client's driver on the test's own thread.
struct Tokio;

impl Runtime for Tokio {
    fn spawn(&self, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        tokio::time::sleep_until(deadline.into()).boxed()
    }
}
