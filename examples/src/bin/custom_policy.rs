//! A broker with a dispatch policy of its own, which fills one worker before it troubles the next.
//! Workers that stay idle can then be shut down.

use std::collections::BTreeSet;

use fairlane::{
    Broker, Dispatch,
    policy::{Change, ConsumerId, Context, DispatchPolicy},
};

/// The consumers that can take a message.
#[derive(Default)]
struct Packed(BTreeSet<ConsumerId>);

impl DispatchPolicy for Packed {
    fn update(&mut self, consumer: ConsumerId, change: Change, _: &mut Context<'_>) {
        match change {
            Change::Joined | Change::Resumed => _ = self.0.insert(consumer),
            // The broker's prefetch policies pause a consumer that is full.
            Change::Left | Change::Paused => _ = self.0.remove(&consumer),
            _ => {}
        }
    }

    fn pick(&mut self, _: &mut Context<'_>) -> Option<ConsumerId> {
        self.0.first().copied()
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let broker = Broker::builder().policy("packed", Packed::default).start()?;
    let client = broker.connect().await?;

    for dispatch in [Dispatch::Fair, Dispatch::Named("packed".into())] {
        let jobs = client.temporary_queue().dispatch(dispatch.clone()).declare().await?;
        let mut workers = Vec::new();
        for _ in 0..3 {
            workers.push(jobs.consumer().prefetch(4).start().await?);
        }
        jobs.publish_all(["job"; 6]).await?;

        let consumers = broker.consumers(&jobs.name(), workers.len())?;
        let held: Vec<_> = consumers.iter().map(|consumer| consumer.unacked).collect();
        println!("{dispatch:?}: the workers hold {held:?}");
    }
    Ok(())
}
