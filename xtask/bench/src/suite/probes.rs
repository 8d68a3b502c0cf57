//! Measurements that several groups take.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{panic, thread};

use anyhow::Result;
use xtask::servers::Server;

use crate::generator::{Load, Run, Until};
use crate::reading::{Metric, Readings};
use crate::rig::Rig;
use crate::system::CpuClock;

/// One message a millisecond, each published when the last has arrived.
const QUIET: Load = Load { prefix: 'n', ahead: 1, pause: Duration::from_millis(1), ..Load::PLAIN };

/// Runs a load on a broker for a while, and measures all there is to it.
pub(super) fn steady(server: &Server, load: Load, duration: Duration) -> Result<Readings> {
    let start = Instant::now();
    let mut run = Run::prepare(server.address(), load)?;
    run.subscribe()?;
    let (broker, own) = (CpuClock::start(server.pid())?, CpuClock::own()?);
    let moved = run.flow(Until::Elapsed(duration))?;
    let (own, broker, messages) = (own.elapsed()?, broker.elapsed()?, run.published());
    run.finish()?;
    Ok(Readings::rate(messages, moved.elapsed)
        .and(Metric::Time, moved.elapsed.as_secs_f64())
        .and(Metric::SetUp, (start.elapsed() - moved.elapsed).as_secs_f64())
        .and_each(Metric::BrokerCpu, broker, messages)
        .and_each(Metric::OwnCpu, own, messages)
        .and_latencies(&moved.latencies))
}

/// Runs a load on a new Fairlane for half the usual time, which is enough to compare it with itself.
pub(super) fn brief(rig: &mut Rig, load: Load) -> Result<Readings> {
    steady(&*rig.fairlane()?, load, rig.duration / 2)
}

/// Does `work` while `background` runs on another thread, until the flag that it is given is raised.
pub(super) fn beside<A, B: Send>(
    background: impl FnOnce(&AtomicBool) -> Result<B> + Send,
    work: impl FnOnce() -> Result<A>,
) -> Result<(B, A)> {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        let background = scope.spawn(|| background(&done));
        let worked = work();
        done.store(true, Ordering::Relaxed);
        let background = background.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        Ok((background?, worked?))
    })
}

/// The latencies that a quiet client, on a queue of its own, sees while `work` is done.
pub(super) fn neighbour(
    server: &Server,
    work: impl FnOnce() -> Result<Readings>,
) -> Result<Readings> {
    let mut quiet = Run::prepare(server.address(), QUIET)?;
    quiet.subscribe()?;
    let (moved, readings) = beside(|done| quiet.flow(Until::Raised(done)), work)?;
    quiet.finish()?;
    Ok(readings.and_latencies(&moved.latencies))
}

/// How long `work` takes.
pub(super) fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(Duration, T)> {
    let start = Instant::now();
    work().map(|value| (start.elapsed(), value))
}
