//! Two workers share a queue of numbered messages.

use std::time::Duration;

use anyhow::Result;
use fairlane::Consumer;
use futures::{Stream, StreamExt, TryStreamExt, future::try_join, stream};

use super::lab::Lab;

/// A load on two workers.
#[derive(Clone, Copy, Debug)]
pub struct Sharing {
    /// How many messages are published.
    pub messages: u32,
    /// The time between two of them.
    pub gap: Duration,
    /// How long each worker takes over one.
    pub work: [Duration; 2],
    /// How many each worker may hold.
    pub prefetch: u16,
}

const fn millis(first: u64, second: u64) -> [Duration; 2] {
    [Duration::from_millis(first), Duration::from_millis(second)]
}

/// With no prefetch, workers simply take turns.
pub const ROUND_ROBIN: Sharing =
    Sharing { messages: 20, gap: Duration::ZERO, work: millis(0, 0), prefetch: 0 };

/// So a slow worker gets half of the work, and everybody waits for it.
pub const SLOW_WORKER: Sharing =
    Sharing { messages: 50, gap: Duration::from_millis(20), work: millis(20, 200), prefetch: 0 };

/// With prefetch 1, a message goes to whoever is free.
pub const FAIR_DISPATCH: Sharing = Sharing { prefetch: 1, ..SLOW_WORKER };

/// A backlog is then shared in proportion to speed.
pub const BACKLOG: Sharing =
    Sharing { messages: 50, gap: Duration::ZERO, work: millis(1000, 2000), prefetch: 1 };

/// And a very slow worker holds up one message only.
pub const STRAGGLER: Sharing =
    Sharing { messages: 20, gap: Duration::ZERO, work: millis(0, 2000), prefetch: 1 };

/// Who got what.
#[derive(Debug, Default)]
pub struct Shares {
    /// The messages that the first worker did, in order.
    pub first: Vec<u32>,
    /// Those that the second did.
    pub second: Vec<u32>,
    /// From the first publish to the last ack.
    pub elapsed: Duration,
}

impl Sharing {
    /// Publishes the messages, and waits until the workers have done them all.
    pub async fn run(self, lab: &Lab) -> Result<Shares> {
        let jobs = lab.connect().await?.queue("jobs").declare().await?;
        let first = work(lab, subscribe(lab, self.prefetch).await?, self.work[0]);
        let second = work(lab, subscribe(lab, self.prefetch).await?, self.work[1]);
        let done = stream::select(first.map_ok(|job| (0, job)), second.map_ok(|job| (1, job)));

        let start = lab.now();
        let publishing = async {
            for number in 1..=self.messages {
                jobs.publish_json(&number).await?;
                lab.sleep(self.gap).await;
            }
            Ok(())
        };
        let working = done.take(self.messages as usize).try_collect::<Vec<_>>();
        let ((), done) = try_join(publishing, working).await?;
        let by =
            |worker| done.iter().filter(|(by, _)| *by == worker).map(|(_, job)| *job).collect();
        Ok(Shares { first: by(0), second: by(1), elapsed: lab.now() - start })
    }
}

/// A consumer of `jobs`, on a connection of its own.
async fn subscribe(lab: &Lab, prefetch: u16) -> fairlane::Result<Consumer> {
    let jobs = lab.connect().await?.queue("jobs").declare().await?;
    jobs.consumer().prefetch(prefetch).start().await
}

/// The numbers of the jobs that a worker finishes, one at a time.
fn work(lab: &Lab, jobs: Consumer, takes: Duration) -> impl Stream<Item = fairlane::Result<u32>> {
    jobs.and_then(move |delivery| async move {
        let number = delivery.json()?;
        lab.sleep(takes).await;
        delivery.ack().await?;
        Ok(number)
    })
}

/// Of 20 messages, one worker takes its half, never acks, and disconnects. This gives what the
/// other worker receives: each number, and whether it is marked as redelivered.
pub async fn lost_worker(lab: &Lab) -> Result<Vec<(u32, bool)>> {
    let doomed = lab.connect().await?;
    let hoarder = doomed.queue("jobs").declare().await?.consumer().prefetch(0).start().await?;
    let survivor = subscribe(lab, 0).await?;
    let jobs = lab.connect().await?.queue("jobs").declare().await?;
    jobs.publish_all((1..=20).map(|number| number.to_string())).await?;

    let mut hoarder = hoarder.take(10);
    let _never_acked: Vec<_> = hoarder.by_ref().try_collect().await?;
    doomed.close().await?;

    let received = survivor.take(20).and_then(|delivery| async move {
        let seen = (delivery.json()?, delivery.is_redelivered());
        delivery.ack().await.map(|_| seen)
    });
    Ok(received.try_collect().await?)
}
