//! SIGKILL for `fairlane serve`, with jobs ready, unacked and on their way to a dead-letter queue.

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use async_io::Timer;
use fairlane::{Client, Queue};
use futures::{FutureExt, TryStreamExt, try_join};
use xtask::servers::Server;

use crate::ledger::Ledger;
use crate::wait::{patiently, until};

/// A queue that a worker takes from, with its dead letters.
const BUSY: &str = "busy";
const DEAD: &str = "busy.dead";
/// A queue that only grows.
const IDLE: &str = "idle";
/// The queues are emptied only this often, so that most jobs have to survive several kills.
const ROUNDS_PER_AUDIT: u32 = 5;

pub(crate) async fn run(binary: &Path, rounds: u32) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let data = folder.path().to_str().context("the temporary folder's name is not UTF-8")?;
    let start = || Server::fairlane(binary, ["--data-dir", data, "--http", "off", "--log", "warn"]);
    let ledger = Ledger::default();

    let mut server = start()?;
    declare(&server).await?;
    for round in 1..=rounds {
        kill_under_load(server, &ledger).await.with_context(|| format!("in round {round}"))?;
        server = start()?;
        if round.is_multiple_of(ROUNDS_PER_AUDIT) || round == rounds {
            let owed = ledger.owed();
            audit(&server, &ledger).await.with_context(|| format!("after round {round}"))?;
            println!("round {round}: all {owed} jobs that were confirmed and not done came back");
        }
    }
    println!("{rounds} kills, {} confirmed jobs, none lost", ledger.confirmed());
    Ok(())
}

async fn connect(server: &Server) -> Result<Client> {
    Ok(fairlane::connect(server.url()).no_reconnect().await?)
}

/// Happens once: from then on the queues have to survive like their jobs.
async fn declare(server: &Server) -> Result<()> {
    let client = connect(server).await?;
    client.queue(BUSY).dead_letter_to(DEAD).declare().await?;
    client.queue(IDLE).declare().await?;
    Ok(client.close().await?)
}

async fn kill_under_load(server: Server, ledger: &Ledger) -> Result<()> {
    let open = async |name| anyhow::Ok(connect(&server).await?.queue(name).existing().await?);
    let (busy, idle, worked) = try_join!(open(BUSY), open(IDLE), open(BUSY))?;
    let killed = Cell::new(false);
    let kill = async {
        let before = ledger.confirmed();
        until("a confirm", || ledger.confirmed() > before).await?;
        Timer::after(Duration::from_millis(fastrand::u64(..300))).await;
        killed.set(true);
        server.kill()
    };
    // The load runs until it is cut off, so that the broker's very last confirms are counted.
    let excuse_the_cut = |outcome: Result<()>| match outcome {
        Err(error) if killed.get() && error.is::<fairlane::Error>() => Ok(()),
        outcome => outcome,
    };
    let round = async {
        try_join!(
            ledger.produce(&busy).map(excuse_the_cut),
            ledger.produce(&idle).map(excuse_the_cut),
            work(&worked, ledger).map(excuse_the_cut),
            kill
        )
    };
    patiently("the clients to notice the kill", round).await?.map(drop)
}

/// Does half of the jobs. The others it rejects or retries, so they are still owed.
async fn work(queue: &Queue, ledger: &Ledger) -> Result<()> {
    let mut consumer = queue.consumer().start().await?;
    while let Some(delivery) = consumer.try_next().await? {
        match fastrand::u8(..4) {
            0 => delivery.reject().await?,
            1 => delivery.retry().await?,
            _ => {
                ledger.finish(delivery.body())?;
                delivery.ack().await?
            }
        };
    }
    Ok(())
}

/// Empties every queue, after which no job may be owed.
async fn audit(server: &Server, ledger: &Ledger) -> Result<()> {
    let client = connect(server).await?;
    for name in [BUSY, IDLE, DEAD] {
        let queue = client.queue(name).existing().await?;
        patiently("the jobs that a queue says it has", drain(&queue, ledger)).await??;
    }
    client.close().await?;
    ledger.check_nothing_is_owed()
}

async fn drain(queue: &Queue, ledger: &Ledger) -> Result<()> {
    let ready = queue.counts().await?.ready;
    let mut consumer = queue.consumer().prefetch(1000).start().await?;
    for _ in 0..ready {
        let delivery = consumer.try_next().await?.context("the consumer ended")?;
        ledger.finish(delivery.body())?;
        delivery.ack().await?;
    }
    Ok(())
}
