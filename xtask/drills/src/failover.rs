//! SIGKILL for one node of a RabbitMQ cluster, under Fairlane's client.

use std::pin::pin;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use fairlane::Queue;
use futures::future::{Either, select};
use futures::{TryStreamExt, try_join};
use xtask::servers::Server;

use crate::ledger::Ledger;
use crate::wait::until;

/// How many jobs are confirmed before the kill, and again after it.
const JOBS: u64 = 3_000;

pub(crate) async fn run() -> Result<()> {
    let mut nodes = Server::rabbitmq_cluster(3)?;
    // Clients take the first address that answers, and the node on which a quorum queue is declared
    // leads it. So the victim has every connection and the leader.
    let urls: Vec<_> = nodes.iter().rev().map(Server::url).collect();
    let victim = nodes.pop().context("the cluster is empty")?;
    let open =
        async || fairlane::connect_any(&urls).await?.queue("jobs").replicated().declare().await;
    let (produced, first, second) = (open().await?, open().await?, open().await?);

    let ledger = Ledger::default();
    let workers = async { try_join!(work(&first, &ledger), work(&second, &ledger)).map(drop) };
    under_load(workers, async {
        under_load(ledger.produce(&produced), kill_midway(victim, &ledger)).await?;
        let finished = until("the workers", || ledger.owed() == 0).await;
        ledger.check_nothing_is_owed().and(finished)
    })
    .await?;
    println!("all {} confirmed jobs were done", ledger.confirmed());
    Ok(())
}

async fn kill_midway(victim: Server, ledger: &Ledger) -> Result<()> {
    let is_busy = || ledger.confirmed() >= JOBS && ledger.owed() > 0;
    until("a backlog of confirmed jobs", is_busy).await?;
    let (before, owed, killed) = (ledger.confirmed(), ledger.owed(), Instant::now());
    victim.kill()?;
    until("confirms from the other nodes", || ledger.confirmed() >= before + JOBS).await?;
    let took = killed.elapsed();
    println!("killed the node with {owed} jobs owed; {JOBS} more were confirmed within {took:.1?}");
    Ok(())
}

async fn work(queue: &Queue, ledger: &Ledger) -> Result<()> {
    let mut consumer = queue.consumer().prefetch(10).start().await?;
    while let Some(delivery) = consumer.try_next().await? {
        ledger.finish(delivery.body())?;
        delivery.ack().await?;
    }
    Ok(())
}

/// Awaits `drill` while `load` runs. It is a failure for the load to end first.
async fn under_load<T>(
    load: impl Future<Output = Result<()>>,
    drill: impl Future<Output = Result<T>>,
) -> Result<T> {
    match select(pin!(drill), pin!(load)).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right((outcome, _)) => outcome.and_then(|()| bail!("the load ended early")),
    }
}
