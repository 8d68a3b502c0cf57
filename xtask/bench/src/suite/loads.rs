//! The same loads on Fairlane and on RabbitMQ.

use anyhow::{Context, Result};

use super::probes::steady;
use crate::benchmark::Target::{RatioAtLeast, RatioAtMost};
use crate::benchmark::{Benchmark, Group};
use crate::generator::{Load, Properties, Value, Verdict};
use crate::reading::Metric::{self, MedianLatency, Rate};
use crate::reading::Readings;
use crate::rig::Rig;

const PLAIN: Load = Load::PLAIN;
const TYPICAL: Load = Load {
    body_len: 300,
    properties: Properties::Typical,
    consumers: 3,
    connections: 3,
    prefetch: 250,
    ..PLAIN
};
const CROWD: Load =
    Load { consumers: 64, connections: 8, channels_per_connection: 8, prefetch: 100, ..PLAIN };
const REQUEUE: Load = Load { verdicts: &[Verdict::Requeue, Verdict::Ack], ..PLAIN };
const FAIR: Load = Load { consumers: 4, connections: 4, prefetch: 1, ..PLAIN };
const GLOBAL: Load =
    Load { queues: 2, consumers: 2, prefetch: 10, channel_prefetch: Some(15), ..PLAIN };
/// A quorum queue is RabbitMQ's only one that syncs before it confirms.
const SYNCED: Load = Load {
    arguments: &[("x-queue-type", Value::Text("quorum"))],
    body_len: 1 << 10,
    persistent: true,
    ..PLAIN
};

/// Each load's name and title, and how many times RabbitMQ's rate it should reach.
const TRANSIENT: [(&str, &str, Load, f64); 8] = [
    ("plain", "one consumer", PLAIN, 30.0),
    ("typical", "300 B, five headers, two ids; 3 consumers, prefetch 250", TYPICAL, 13.0),
    ("1k", "1 KiB", Load { body_len: 1 << 10, ..PLAIN }, 22.0),
    ("64k", "64 KiB", Load { body_len: 64 << 10, ..PLAIN }, 2.1),
    ("crowd", "64 consumers on 8 connections, prefetch 100", CROWD, 66.0),
    ("requeue", "each message requeued once", REQUEUE, 80.0),
    ("prefetch-1", "4 consumers, prefetch 1", FAIR, 4.0),
    ("global", "two queues, 10 per consumer and 15 per channel", GLOBAL, 4.0),
];
const DURABLE: [(&str, &str, Load, f64); 2] = [
    ("sync-1000", "1,000 confirms outstanding", Load { confirms: Some(1000), ..SYNCED }, 10.0),
    ("sync-1", "one confirm outstanding", Load { confirms: Some(1), ..SYNCED }, 4.0),
];
const COLUMNS: [&str; 2] = ["Fairlane", "RabbitMQ"];

pub(super) fn transient() -> Group {
    let latency = on_both("latency", Load { ahead: 1, ..PLAIN });
    let latency = latency.row("one message in flight, median", MedianLatency, RatioAtMost(0.55));
    let benchmarks = TRANSIENT.into_iter().map(rate).chain([latency]).collect();
    Group { name: "loads", columns: COLUMNS, benchmarks }
}

pub(super) fn durable() -> Group {
    Group { name: "durable", columns: COLUMNS, benchmarks: DURABLE.map(rate).into() }
}

fn rate((name, title, load, ratio): (&'static str, &'static str, Load, f64)) -> Benchmark {
    on_both(name, load).row(title, Rate, RatioAtLeast(ratio))
}

fn on_both(name: &'static str, load: Load) -> Benchmark {
    let on_rabbitmq = move |rig: &mut Rig| {
        let duration = rig.duration;
        steady(rig.rabbitmq()?, load, duration)
    };
    Benchmark::new(name, move |rig| on_fairlane(rig, load))
        .against(on_rabbitmq)
        .with_rabbitmq_as_baseline()
}

fn on_fairlane(rig: &mut Rig, load: Load) -> Result<Readings> {
    let fairlane = rig.fairlane()?;
    let readings = steady(&fairlane, load, rig.duration)?;
    let elapsed = readings.get(Metric::Time).context("the run was not timed")?;
    Ok(match fairlane.http.engine_busy() {
        Ok(busy) => readings.and(Metric::LockShare, busy / elapsed),
        Err(error) => {
            eprintln!("the lock's share is unknown: {error:#}");
            readings
        }
    })
}
