//! A persistent backlog that is far larger than the broker's memory.

use anyhow::{Result, ensure};

use super::probes::timed;
use crate::benchmark::{Benchmark, Group, Target};
use crate::generator::{Load, Run};
use crate::reading::Metric::{Memory, Restart, SetUp, Time};
use crate::reading::Readings;
use crate::rig::{Fairlane, Rig};
use crate::system::peak_memory;

const LOAD: Load =
    Load { body_len: 1 << 10, persistent: true, confirms: Some(4000), ..Load::PLAIN };

pub(super) fn group() -> Group {
    let benchmark = Benchmark::pair("five-million", queue_restart_drain, [5_000_000, 500_000])
        .row("time to queue", SetUp, Target::None)
        .row("time to drain", Time, Target::None)
        .row("peak memory", Memory, Target::AtMost(400e6))
        .row("from a restart to the first connection", Restart, Target::AtMost(5.0))
        .with_rounds(|_| 1);
    Group { name: "backlog", columns: ["5,000,000", "500,000"], benchmarks: vec![benchmark] }
}

fn queue_restart_drain(rig: &mut Rig, count: u64) -> Result<Readings> {
    let broker = rig.fairlane()?;
    let mut run = Run::prepare(broker.address(), LOAD)?;
    let filling = run.fill(count)?;
    let (peak_before, data) = (peak_memory(broker.pid())?, broker.stop());
    let (restart, broker) = timed(|| {
        let broker = Fairlane::start(rig.binary()?, data, &[])?;
        run.reconnect(broker.address()).map(|()| broker)
    })?;
    let ready = run.count_ready(0)?;
    ensure!(ready == count, "{ready} of {count} messages came back from the restart");
    let draining = run.drain()?;
    run.finish()?;
    Ok(Readings::time(draining)
        .and(SetUp, filling.as_secs_f64())
        .and(Memory, peak_memory(broker.pid())?.max(peak_before))
        .and(Restart, restart.as_secs_f64()))
}
