//! Large sizes against small ones, to show that cost grows no faster than the job.

use anyhow::Result;

use super::probes::{brief, timed};
use crate::benchmark::{Benchmark, Group, Target};
use crate::generator::{Load, Properties, Route, Run, Value, Verdict};
use crate::reading::Metric::{BrokerCpu, Rate, SetUp, Time};
use crate::reading::Readings;
use crate::rig::Rig;
use crate::system::CpuClock;

const PLAIN: Load = Load::PLAIN;
const MILLION: u32 = 1_000_000;

pub(super) fn group() -> Group {
    let rate =
        |name, title, loads| Benchmark::pair(name, brief, loads).row(title, Rate, Target::None);
    let crowd = |name, title, loads| {
        rate(name, title, loads).row("setting them up and taking them down", SetUp, Target::None)
    };
    let bindings =
        |route| [100_000, 10].map(|idle_bindings| Load { route, idle_bindings, ..PLAIN });
    let twice = Target::RatioAtMost(2.0);
    let benchmarks = vec![
        crowd("consumers", "10,000 consumers, or 1,000", [10_000, 1000].map(consumers)),
        crowd(
            "connections",
            "10,000 consuming connections, or 1,000",
            [10_000, 1000].map(connections),
        ),
        crowd("queues", "100,000 busy queues, or 10,000", [100_000, 10_000].map(queues))
            .with_rounds(|_| 1),
        rate(
            "direct-bindings",
            "100,000 direct bindings that miss, or ten",
            bindings(Route::Direct),
        ),
        rate("topic-bindings", "100,000 topic bindings that miss, or ten", bindings(Route::Topic)),
        Benchmark::pair("random-acks", random_acks, [60_000, 6000]).row(
            "60,000 acks in random order, or 6,000",
            Time,
            Target::None,
        ),
        Benchmark::pair("dying-worker", dying_worker, [60_000, 6000]).row(
            "redelivering a dead worker's 60,000, or 6,000",
            Time,
            Target::None,
        ),
        Benchmark::pair("delayed", bursts, [MILLION, 10_000].map(delayed))
            .row("CPU per message with a million delayed, or 10,000", BrokerCpu, twice)
            .with_rounds(|_| 1),
        Benchmark::pair("distinct-keys", bursts, [MILLION, 10_000].map(distinct_keys)).row(
            "CPU per message with a million keys, or 10,000",
            BrokerCpu,
            twice,
        ),
    ];
    Group { name: "scale", columns: ["large", "small"], benchmarks }
}

fn consumers(consumers: usize) -> Load {
    let channels_per_connection = (consumers / 10) as u16;
    Load { consumers, connections: 10, channels_per_connection, prefetch: 100, ..PLAIN }
}

fn connections(connections: usize) -> Load {
    Load { consumers: connections, connections, prefetch: 100, ..PLAIN }
}

fn queues(queues: usize) -> Load {
    Load { queues, consumers: queues, connections: 10, channels_per_connection: 100, ..PLAIN }
}

fn random_acks(rig: &mut Rig, count: u64) -> Result<Readings> {
    let broker = rig.fairlane()?;
    let mut run = Run::prepare(broker.address(), Load { prefetch: 0, ..PLAIN })?;
    run.fill(count)?;
    let held = run.hold()?;
    let time = run.settle_shuffled(held)?;
    run.finish().map(|()| Readings::time(time))
}

/// Times from the death of one worker until another has had all that it held.
fn dying_worker(rig: &mut Rig, count: u64) -> Result<Readings> {
    let broker = rig.fairlane()?;
    let load = Load { prefetch: 0, verdicts: &[Verdict::Requeue, Verdict::Ack], ..PLAIN };
    let mut run = Run::prepare(broker.address(), load)?;
    run.fill(count)?;
    run.hold()?;
    let (time, _) = timed(|| {
        run.abandon();
        run.drain()
    })?;
    run.finish().map(|()| Readings::time(time))
}

/// Delays grow with the burst, so that all of it is held at once and then falls due at one pace.
fn delayed(burst: u32) -> (u32, Load) {
    let properties = Properties::Delays { least: burst / 500, spread: burst / 1000 };
    (burst, Load { properties, ..PLAIN })
}

fn distinct_keys(burst: u32) -> (u32, Load) {
    let arguments = &[("x-key-header", Value::Text("key"))];
    (burst, Load { arguments, properties: Properties::Keys(burst), ..PLAIN })
}

/// Moves a million messages, by queueing and then draining one burst after another.
fn bursts(rig: &mut Rig, (burst, load): (u32, Load)) -> Result<Readings> {
    let broker = rig.fairlane()?;
    let mut run = Run::prepare(broker.address(), load)?;
    let clock = CpuClock::start(broker.pid())?;
    for _ in 0..MILLION / burst {
        run.fill(burst.into())?;
        run.drain()?;
    }
    let readings = Readings::default().and_each(BrokerCpu, clock.elapsed()?, run.published());
    run.finish().map(|()| readings)
}
