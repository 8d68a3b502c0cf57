//! A job queue inside an async-std program. Fairlane needs no set-up for that.

use async_std::task;
use fairlane::Broker;
use futures::{StreamExt, TryStreamExt};

fn main() -> fairlane::Result<()> {
    task::block_on(async {
        let client = Broker::in_memory().connect().await?;
        let jobs = client.queue("jobs").declare().await?;

        let consumer = jobs.consumer().start().await?;
        let worker = task::spawn(consumer.take(3).try_for_each(|delivery| async move {
            println!("on async-std: {}", String::from_utf8_lossy(delivery.body()));
            delivery.ack().await.map(drop)
        }));

        jobs.publish_all(["resize 1.png", "resize 2.png", "resize 3.png"]).await?;
        worker.await?;
        client.close().await
    })
}
