//! A fleet logs in to `fairlane serve` at once, with hashed passwords, while jobs flow.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fairlane::{Client, Queue};
use futures::future::try_join_all;
use futures::{TryStreamExt, try_join};
use xtask::servers::Server;

use crate::wait::patiently;

const WORKERS: usize = 1_000;
const USERS: usize = 10;
const PASSWORD: &str = "open sesame";

pub(crate) async fn run(binary: &Path) -> Result<()> {
    // Each worker takes a descriptor, and the usual soft limit is 1,024.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let folder = tempfile::tempdir()?;
    let config = folder.path().join("fairlane.toml");
    let config = config.to_str().context("the temporary folder's name is not UTF-8")?;
    let users: Vec<_> = (0..USERS).map(|number| format!("worker-{number}")).collect();
    // The jobs have a user of their own, so that none of the fleet's passwords is known yet.
    for user in users.iter().map(String::as_str).chain(["bystander"]) {
        add_user(binary, config, user)?;
    }
    let options = ["--in-memory", "--config", config, "--http", "off", "--log", "warn"];
    let server = Server::fairlane(binary, options)?;
    let jobs = log_in(&server, "bystander").await?.queue("jobs").declare().await?;

    let (started, all_in) = (Instant::now(), Cell::new(false));
    let fleet = async {
        // The server drops a worker that is not in by its login timeout, which fails the drill.
        let logins = users.iter().cycle().take(WORKERS).map(|user| log_in(&server, user));
        let fleet = try_join_all(logins).await?;
        all_in.set(true);
        Ok((fleet, started.elapsed()))
    };
    let both = async { try_join!(fleet, work_until(&jobs, &all_in)) };
    let ((fleet, took), (done, slowest)) = patiently("the logins", both).await??;
    println!("{} workers of {USERS} users were in after {took:.1?}", fleet.len());
    println!("meanwhile {done} jobs were done one by one, the slowest in {slowest:.0?}");
    Ok(())
}

fn add_user(binary: &Path, config: &str, user: &str) -> Result<()> {
    let (input, mut typed) = io::pipe()?;
    writeln!(typed, "{PASSWORD}")?;
    drop(typed);
    let arguments = ["user", "add", user, "--config", config];
    xtask::process::run(Command::new(binary).args(arguments).stdin(input))
}

async fn log_in(server: &Server, user: &str) -> Result<Client> {
    Ok(fairlane::connect(server.url()).login(user, PASSWORD).no_reconnect().await?)
}

/// Returns how many jobs were done, and the longest time from a publish to its delivery.
async fn work_until(jobs: &Queue, stop: &Cell<bool>) -> Result<(u32, Duration)> {
    let mut consumer = jobs.consumer().start().await?;
    let (mut done, mut slowest) = (0, Duration::ZERO);
    while !stop.get() {
        let started = Instant::now();
        jobs.publish("job").await?;
        consumer.try_next().await?.context("the consumer ended")?.ack().await?;
        (done, slowest) = (done + 1, slowest.max(started.elapsed()));
    }
    Ok((done, slowest))
}
