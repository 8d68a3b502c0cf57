//! Seeing and fixing a running broker.

mod fixing;
mod peeking;
mod redriving;
mod why;

use std::time::Duration;

use fairlane::{
    Client, Consumer, Delivery, Message, Queue, broker::ops::Redriven, testing::TestBroker,
};
use futures::{FutureExt, StreamExt};

type Test<T = ()> = Result<T, Box<dyn std::error::Error>>;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

fn run(test: impl AsyncFnOnce(&TestBroker, Client) -> Test) -> Test {
    run_on(&TestBroker::new(), test)
}

fn run_on(broker: &TestBroker, test: impl AsyncFnOnce(&TestBroker, Client) -> Test) -> Test {
    broker.block_on(async { test(broker, broker.connect().await?).await })
}

fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

fn texts(messages: &[Message]) -> Vec<String> {
    messages.iter().map(|message| String::from_utf8_lossy(message.body()).into()).collect()
}

async fn ready(broker: &TestBroker, queue: &str) -> Vec<String> {
    texts(&broker.queue(queue).await.ready)
}

/// A consumer of `jobs`, on a connection called `name`.
async fn worker(broker: &TestBroker, name: &str, prefetch: u16) -> Test<Consumer> {
    let client = broker.connect().name(name).await?;
    Ok(client.queue("jobs").existing().await?.consumer().prefetch(prefetch).start().await?)
}

/// All that has reached `consumer` and has not been taken yet.
async fn arrived(broker: &TestBroker, consumer: &mut Consumer) -> Test<Vec<Delivery>> {
    broker.run_until_idle().await;
    Ok(std::iter::from_fn(|| consumer.next().now_or_never()?).collect::<Result<_, _>>()?)
}

async fn fetch(queue: &Queue) -> Test<Delivery> {
    Ok(queue.get().await?.ok_or("nothing is ready")?)
}

/// Declares `queue`, and has each of `bodies` rejected from it into the queue `dead`.
async fn bury(client: &Client, queue: &str, bodies: &[impl AsRef<[u8]>]) -> Test<Queue> {
    let queue = client.queue(queue).dead_letter_to("dead").declare().await?;
    queue.publish_all(bodies).await?;
    let mut consumer = queue.consumer().prefetch(0).start().await?;
    for _ in bodies {
        consumer.next().await.ok_or("it has ended")??.reject().await?;
    }
    consumer.cancel().await;
    Ok(queue)
}

fn quietly(_: &Redriven) {}
