//! What a broker costs when it has little to do.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::probes::{neighbour, steady, timed};
use crate::benchmark::Target::AtMost;
use crate::benchmark::{Benchmark, Group, Target};
use crate::generator::{Idle, Load, Run, Until};
use crate::reading::Metric::{CpuShare, Memory, P99Latency, Time};
use crate::reading::Readings;
use crate::rig::{Fairlane, Rig};
use crate::system::{CpuClock, resident_memory};

/// Time for a broker to finish with what it was last sent.
const SETTLE: Duration = Duration::from_millis(200);

pub(super) fn group() -> Group {
    let once = |name, probe: fn(&mut Rig) -> _| Benchmark::new(name, probe).with_rounds(|_| 1);
    let benchmarks = vec![
        once("connection-memory", connection_memory).row(
            "memory per idle connection with a channel, of 5,000",
            Memory,
            AtMost(16e3),
        ),
        once("queue-memory", queue_memory).row(
            "memory per empty queue, of 50,000",
            Memory,
            AtMost(2e3),
        ),
        once("message-memory", message_memory).row(
            "memory per queued 16 B message, of five million",
            Memory,
            AtMost(96.0),
        ),
        once("pinning", pinning).row(
            "memory per 16 B message left queued between 64 KiB ones",
            Memory,
            Target::None,
        ),
        once("idle", idle).row(
            "CPU with 100 idle consumers, as a share of a core",
            CpuShare,
            AtMost(0.001),
        ),
        Benchmark::new("start", start).row(
            "from starting `fairlane serve` to its first connection",
            Time,
            AtMost(0.020),
        ),
        Benchmark::new("logins", logins).row("a thousand logins at once", Time, Target::None),
        Benchmark::new("flood", flood).row(
            "a quiet client's p99 latency beside a flood",
            P99Latency,
            AtMost(0.002),
        ),
    ];
    Group { name: "footprint", columns: ["Fairlane", ""], benchmarks }
}

/// By how much the broker grows for each of the `count` things that `make` makes.
fn growth<T>(
    broker: &Fairlane,
    count: usize,
    make: impl FnOnce() -> Result<T>,
) -> Result<Readings> {
    let before = resident_memory(broker.pid())?;
    let _made = make()?;
    thread::sleep(SETTLE);
    Ok(Readings::of(Memory, (resident_memory(broker.pid())? - before) / count as f64))
}

fn connection_memory(rig: &mut Rig) -> Result<Readings> {
    const WAVES: usize = 50;
    const WAVE: usize = 100;
    let broker = rig.fairlane()?;
    let waves = (0..WAVES).map(|_| Idle::connect(broker.address(), WAVE));
    growth(&broker, WAVES * WAVE, || waves.collect::<Result<Vec<_>>>())
}

fn queue_memory(rig: &mut Rig) -> Result<Readings> {
    let (broker, load) = (rig.fairlane()?, Load { queues: 50_000, ..Load::PLAIN });
    growth(&broker, load.queues, || Run::prepare(broker.address(), load))
}

fn message_memory(rig: &mut Rig) -> Result<Readings> {
    const MESSAGES: usize = 5_000_000;
    let broker = rig.fairlane()?;
    let mut run = Run::prepare(broker.address(), Load::PLAIN)?;
    let readings = growth(&broker, MESSAGES, || run.fill(MESSAGES as u64))?;
    run.drain()?;
    run.finish().map(|()| readings)
}

/// Each small message is read alone, so one that kept its read buffer alive would cost all of it.
fn pinning(rig: &mut Rig) -> Result<Readings> {
    const MESSAGES: usize = 5000;
    let broker = rig.fairlane()?;
    let large = Load { prefix: 'l', body_len: 64 << 10, ..Load::PLAIN };
    let mut large = Run::prepare(broker.address(), large)?;
    let mut small = Run::prepare(broker.address(), Load::PLAIN)?;
    large.subscribe()?;
    let mut alternate = |times| {
        (0..times).try_for_each(|_| large.flow(Until::Published(1)).and(small.fill(1)).map(drop))
    };
    alternate(10)?;
    let readings = growth(&broker, MESSAGES, || alternate(MESSAGES))?;
    small.drain()?;
    small.finish().and(large.finish()).map(|()| readings)
}

fn idle(rig: &mut Rig) -> Result<Readings> {
    let broker = rig.fairlane()?;
    let load = Load { consumers: 100, connections: 100, persistent: true, ..Load::PLAIN };
    let mut run = Run::prepare(broker.address(), load)?;
    run.subscribe()?;
    run.flow(Until::Published(10_000))?;
    thread::sleep(rig.duration);
    let (clock, watched) = (CpuClock::start(broker.pid())?, 3 * rig.duration);
    thread::sleep(watched);
    let share = clock.elapsed()?.div_duration_f64(watched);
    run.finish().map(|()| Readings::of(CpuShare, share))
}

fn start(rig: &mut Rig) -> Result<Readings> {
    rig.binary()?;
    let (time, _running) = timed(|| {
        let broker = rig.fairlane()?;
        Ok((Idle::connect(broker.address(), 1)?, broker))
    })?;
    Ok(Readings::time(time))
}

fn logins(rig: &mut Rig) -> Result<Readings> {
    let broker = rig.fairlane()?;
    Ok(Readings::time(timed(|| Idle::connect(broker.address(), 1000))?.0))
}

/// The flood's publisher writes as fast as the broker reads, up to a million messages ahead.
fn flood(rig: &mut Rig) -> Result<Readings> {
    let (broker, load) = (rig.fairlane()?, Load { ahead: 1_000_000, ..Load::PLAIN });
    let readings = neighbour(&broker, || steady(&broker, load, rig.duration))?;
    Ok(readings.only(P99Latency))
}
