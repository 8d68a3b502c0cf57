//! A broker and a client entirely on tokio: its tasks, its timers and its sockets.
//!
//! None of this is needed to use Fairlane from tokio, as `worker` shows. It saves a hop between
//! threads on each round trip.

use std::{io, sync::Arc, time::Instant};

use fairlane::{Broker, net::ListenOptions, runtime::Runtime};
use futures::{TryStreamExt, future::BoxFuture, stream};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};

struct Tokio(tokio::runtime::Handle);

impl Runtime for Tokio {
    fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.0.spawn(task);
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        let _context = self.0.enter();
        Box::pin(tokio::time::sleep_until(deadline.into()))
    }

    /// Tokio's own idea of the time, so that a test can pause it.
    fn now(&self) -> Instant {
        tokio::time::Instant::now().into()
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        self.0.spawn_blocking(work);
    }
}

fn adapt(socket: TcpStream) -> io::Result<Compat<TcpStream>> {
    socket.set_nodelay(true)?;
    Ok(socket.compat())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let runtime = Arc::new(Tokio(tokio::runtime::Handle::current()));

    let broker = Broker::builder_on(runtime.clone()).start()?;
    let listener = TcpListener::from_std(broker.bind("127.0.0.1:0")?)?;
    let url = format!("amqp://{}", listener.local_addr()?);
    let incoming = stream::poll_fn(move |cx| listener.poll_accept(cx).map(Some))
        .and_then(|(socket, peer)| async move { Ok((adapt(socket)?, peer)) });
    broker.accept(incoming, ListenOptions::default());

    let client = fairlane::connect(url)
        .runtime(runtime)
        .sockets(|host, port| async move { adapt(TcpStream::connect((host, port)).await?) })
        .await?;
    let jobs = client.queue("jobs").declare().await?;
    jobs.publish_json("resize 1.png").await?;

    let mut consumer = jobs.consumer().start().await?;
    if let Some(delivery) = consumer.try_next().await? {
        println!("on tokio's sockets: {}", delivery.json::<&str>()?);
        delivery.ack().await?;
    }
    client.close().await?;
    Ok(broker.shutdown().await?)
}
