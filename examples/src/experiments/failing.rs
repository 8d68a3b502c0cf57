//! What becomes of a message that is not acked.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use fairlane::broker::{Death, Exit, ops::Obituary};

use super::lab::Lab;

const ACK_TIMEOUT: Duration = Duration::from_millis(20);

/// What the worker does instead of acking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// It asks for another attempt.
    NackWithRequeue,
    /// It gives up on the message.
    NackWithoutRequeue,
    /// It hangs, on a queue with an ack timeout.
    AckTimeout,
}

impl Mishap {
    /// Each of them.
    pub const ALL: [Self; 3] = [Self::NackWithRequeue, Self::NackWithoutRequeue, Self::AckTimeout];
}

/// Where the message ends up.
#[derive(Debug, PartialEq, Eq)]
pub enum Fate {
    /// In its queue.
    ReadyAgain,
    /// In the dead-letter queue, with this reason.
    DeadLettered(String),
    /// Nowhere, and counted under this reason.
    Discarded(Death),
}

/// Lets one message meet with `mishap`, on a queue with or without a dead-letter queue.
pub async fn run(lab: &Lab, mishap: Mishap, with_dead_letters: bool) -> Result<Fate> {
    let client = lab.connect().await?;
    let dead = client.queue("jobs.dead").declare().await?;
    let mut jobs = client.queue("jobs");
    if with_dead_letters {
        jobs = jobs.dead_letter_to("jobs.dead");
    }
    if mishap == Mishap::AckTimeout {
        jobs = jobs.ack_timeout(ACK_TIMEOUT);
    }
    let jobs = jobs.declare().await?;
    jobs.publish("job").await?;

    let delivery = jobs.get().await?.context("the job is not in its queue")?;
    match mishap {
        Mishap::NackWithRequeue => _ = delivery.retry().await?,
        Mishap::NackWithoutRequeue => _ = delivery.reject().await?,
        Mishap::AckTimeout => {}
    }
    while lab.broker().queue("jobs")?.unacked > 0 {
        lab.sleep(Duration::from_millis(1)).await;
    }

    let queue = lab.broker().queue("jobs")?;
    let letter = dead.get().await?.and_then(|letter| Obituary::of(letter.message()));
    let discard = Death::ALL.into_iter().find(|&why| queue.counts.exited(Exit::Discarded(why)) > 0);
    Ok(match (queue.ready, letter, discard) {
        (1, None, None) => Fate::ReadyAgain,
        (0, Some(letter), None) => Fate::DeadLettered(letter.reason),
        (0, None, Some(why)) => Fate::Discarded(why),
        places => bail!("the job should be in exactly one place: {places:?}"),
    })
}
