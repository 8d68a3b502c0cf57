//! One worker reads two queues on one channel, with 10 per consumer and 15 per channel.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use futures::{FutureExt, TryStreamExt, stream};

use super::lab::Lab;

/// How many messages each queue is given.
pub const BACKLOG: usize = 40;

/// What the worker saw.
#[derive(Debug, Default)]
pub struct Holdings {
    /// The most that it held at once from each queue.
    pub most_each: [usize; 2],
    /// The most that it held at once in all.
    pub most_together: usize,
    /// The queue, 0 or 1, of each message that it finished.
    pub order: Vec<usize>,
}

/// The worker takes all that the broker will send, acks the oldest, and does so again.
pub async fn run(lab: &Lab) -> Result<Holdings> {
    let client = lab.connect().await?;
    let channel = client.channel().global_prefetch(15).open().await?;
    let queues = [client.queue("a").declare().await?, client.queue("b").declare().await?];
    let a = queues[0].consumer().prefetch(10).on(&channel).start().await?;
    let b = queues[1].consumer().prefetch(10).on(&channel).start().await?;
    let mut arrivals = stream::select(a.map_ok(|job| (0, job)), b.map_ok(|job| (1, job)));
    for queue in &queues {
        queue.publish_all(["job"; BACKLOG]).await?;
    }

    let (mut held, mut seen) = (VecDeque::new(), Holdings::default());
    while seen.order.len() < 2 * BACKLOG {
        // After a round trip, all that the broker has sent is here.
        queues[0].counts().await?;
        while let Some(Some(arrival)) = arrivals.try_next().now_or_never().transpose()? {
            held.push_back(arrival);
        }
        seen.most_together = seen.most_together.max(held.len());
        for (queue, most) in seen.most_each.iter_mut().enumerate() {
            *most = held.iter().filter(|(from, _)| *from == queue).count().max(*most);
        }
        let (queue, oldest) = held.pop_front().context("the broker has stopped sending")?;
        oldest.ack().await?;
        seen.order.push(queue);
    }
    Ok(seen)
}
