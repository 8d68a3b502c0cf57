//! Runs a load on pika's workers, over loopback TCP and in real time.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fairlane::Broker;
use fairlane::broker::Exit;
use futures::executor::block_on;
use xtask::{process, python};

use super::comparison::{Comparison, FIXED, SETTINGS};
use super::load::{self, Load};
use super::shop::{QUEUE, Setting, stock_up};

/// The loads whose jobs are equal and run one at a time, and whose workers are near.
const LOADS: [&str; 2] = ["fast and slow", "a straggler"];
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) fn compare() -> Result<Vec<(&'static str, Comparison)>> {
    let compare = |(name, load)| {
        let times = SETTINGS[..=FIXED].iter().map(|&setting| finishing_time(&load, setting));
        Ok((name, Comparison::of(times)?))
    };
    load::standard().into_iter().filter(|(name, _)| LOADS.contains(name)).map(compare).collect()
}

/// The time from the release of the backlog to its last ack.
fn finishing_time(load: &Load, setting: Setting) -> Result<Duration> {
    let broker = Broker::in_memory();
    let url = format!("amqp://{}", broker.listen("127.0.0.1:0")?);
    let queue = block_on(stock_up(&broker, load, setting))?;

    let prefetch = if let Setting::Prefetch(prefetch) = setting { prefetch } else { 0 };
    let job_times = load.slowness.iter().map(|slowness| load.jobs[0].as_secs_f64() * slowness);
    let mut workers = python::module()?;
    workers.args(["xtask.bench.pika_workers", &url, QUEUE, &prefetch.to_string()]);
    workers.args(job_times.map(|seconds| seconds.to_string()));

    thread::scope(|scope| {
        let workers = scope.spawn(|| process::run(&mut workers));
        let time = time_backlog(&broker, load);
        block_on(queue.delete())?;
        workers.join().expect("running a command does not panic").and(time)
    })
}

fn time_backlog(broker: &Broker, load: &Load) -> Result<Duration> {
    let workers = load.slowness.len();
    wait_until(|| Ok(broker.consumers(QUEUE, workers)?.len() == workers))?;
    broker.resume(QUEUE)?;
    wait_until(|| Ok(broker.counts()?.exited(Exit::Acked) == load.jobs.len() as u64))
}

fn wait_until(is_so: impl Fn() -> Result<bool>) -> Result<Duration> {
    let start = Instant::now();
    while !is_so()? {
        ensure!(start.elapsed() < PATIENCE, "pika's workers have stalled");
        thread::sleep(Duration::from_millis(1));
    }
    Ok(start.elapsed())
}
