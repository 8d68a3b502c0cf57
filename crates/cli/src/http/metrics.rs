//! `/metrics`, in Prometheus's text format.

use std::fmt::{self, Display, Write};

use fairlane::broker::{
    AckTimes, BrokerHandle, Counts, Exit, Shortage,
    ops::{OpsError, QueueSummary},
};
use serde_json::json;

use super::{
    guard::Visitor,
    reply::{self, Answer},
};
use crate::active::is_active;

/// A metric that every queue has: its name, its help, and its value.
type PerQueue = (&'static str, &'static str, fn(&QueueSummary) -> f64);

const PER_QUEUE: &[PerQueue] = &[
    ("queue_ready_messages", "Messages that wait for a consumer", |it| it.ready as f64),
    ("queue_unacked_messages", "Messages that workers hold", |it| it.unacked as f64),
    ("queue_delayed_messages", "Messages that wait for their time", |it| it.delayed as f64),
    ("queue_ready_bytes", "Bytes in the bodies of ready messages", |it| it.ready_bytes as f64),
    ("queue_oldest_message_age_seconds", "How long the oldest ready message has waited", |it| {
        it.oldest.unwrap_or_default().into()
    }),
    ("queue_consumers", "Running consumers", |it| it.consumers as f64),
    ("queue_published_total", "Messages that arrived", |it| it.counts.published as f64),
    ("queue_delivered_total", "Deliveries and gets", |it| it.counts.delivered as f64),
    ("queue_requeued_total", "Deliveries that came back", |it| it.counts.requeued as f64),
];

/// Each with its labels, escaped once.
#[derive(Default)]
struct Readings {
    hosts: Vec<(String, Counts)>,
    queues: Vec<(String, QueueSummary)>,
}

pub(super) fn render(visitor: &Visitor<'_>) -> Answer {
    let (readings, mut page) = (read(visitor)?, Page::default());
    let written = page.broker(visitor.broker).and_then(|()| page.readings(&readings));
    written.expect("a string takes any text");
    Ok(reply::whole("text/plain; version=0.0.4; charset=utf-8", page.text))
}

fn read(visitor: &Visitor<'_>) -> Result<Readings, OpsError> {
    let mut readings = Readings::default();
    for (name, broker) in visitor.virtual_hosts() {
        let host = format!("vhost=\"{}\"", escape(name));
        let labelled = |it: QueueSummary| (format!("{host},queue=\"{}\"", escape(&it.name)), it);
        readings.queues.extend(broker.queues()?.into_iter().map(labelled));
        readings.hosts.push((host, broker.counts()?));
    }
    Ok(readings)
}

/// The format has escapes for a backslash, a quote and a line feed. Any other control character
/// is spelled out, so that it cannot act on a terminal or end a line for a lax parser.
fn escape(label: &str) -> String {
    let mut escaped = String::with_capacity(label.len());
    for character in label.chars() {
        match character {
            '\\' | '"' | '\n' => escaped.extend(character.escape_default()),
            _ if is_active(character) => escaped += &format!("\\{}", character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}

#[derive(Default)]
struct Page {
    text: String,
    /// The metric whose samples are being written.
    name: &'static str,
}

impl Page {
    fn start(&mut self, name: &'static str, help: &str) -> fmt::Result {
        self.start_as(if name.ends_with("_total") { "counter" } else { "gauge" }, name, help)
    }

    fn start_as(&mut self, kind: &str, name: &'static str, help: &str) -> fmt::Result {
        self.name = name;
        writeln!(self.text, "# HELP fairlane_{name} {help}.\n# TYPE fairlane_{name} {kind}")
    }

    fn sample(&mut self, labels: impl Display, value: impl Display) -> fmt::Result {
        writeln!(self.text, "fairlane_{}{{{labels}}} {value}", self.name)
    }

    fn single(&mut self, name: &'static str, help: &str, value: impl Display) -> fmt::Result {
        self.start(name, help)?;
        writeln!(self.text, "fairlane_{name} {value}")
    }

    fn broker(&mut self, broker: &BrokerHandle) -> fmt::Result {
        let (busy, budget) = (broker.busy_time().as_secs_f64(), broker.limits().memory_budget);
        self.single("engine_busy_seconds_total", "Time spent under the engines' locks", busy)?;
        self.single("memory_bytes", "Bytes of messages in memory", broker.memory())?;
        self.single("memory_budget_bytes", "Bytes in memory at which publishers wait", budget)?;
        self.start("publishers_blocked", "Whether publishers are blocked, by what is short")?;
        for (name, shortage) in [("memory", Shortage::Memory), ("disk", Shortage::Disk)] {
            let is_short = broker.shortage() == Some(shortage);
            self.sample(format_args!("shortage=\"{name}\""), u8::from(is_short))?;
        }
        Ok(())
    }

    fn readings(&mut self, Readings { hosts, queues }: &Readings) -> fmt::Result {
        self.start("exits_total", "Messages that left any queue or reached none, by how")?;
        for (labels, counts) in hosts {
            counts.exits().try_for_each(|(exit, count)| self.exit(labels, exit, count))?;
        }
        for (name, help, value) in PER_QUEUE {
            self.start(name, help)?;
            queues.iter().try_for_each(|(labels, queue)| self.sample(labels, value(queue)))?;
        }
        self.start("queue_exits_total", "Messages that left the queue, by how")?;
        for (labels, queue) in queues {
            let mut taken = queue.counts.exits().filter(|(_, count)| *count > 0);
            taken.try_for_each(|(exit, count)| self.exit(labels, exit, count))?;
        }
        self.start("queue_stuck", "The first reason that the queue's messages are not moving")?;
        for (labels, queue) in queues {
            if let Some(cause) = queue.cause {
                self.sample(format_args!("{labels},cause={}", json!(cause)), 1)?;
            }
        }
        self.start_as("histogram", "queue_ack_seconds", "The time from delivery to ack")?;
        let mut acking = queues.iter().filter(|(_, queue)| queue.counts.exited(Exit::Acked) > 0);
        acking.try_for_each(|(labels, queue)| self.histogram(labels, &queue.ack_times))
    }

    fn exit(&mut self, labels: &str, exit: Exit, count: u64) -> fmt::Result {
        match exit.name() {
            (exit, None) => self.sample(format_args!("{labels},exit=\"{exit}\""), count),
            (exit, Some(death)) => {
                let reason = death.as_str();
                self.sample(format_args!("{labels},exit=\"{exit}\",reason=\"{reason}\""), count)
            }
        }
    }

    fn histogram(&mut self, labels: &str, times: &AckTimes) -> fmt::Result {
        let (Self { text, name }, mut total) = (self, 0);
        for (bound, count) in times.buckets() {
            total += count;
            let bound = bound.map_or("+Inf".into(), |bound| bound.as_secs_f64().to_string());
            writeln!(text, "fairlane_{name}_bucket{{{labels},le=\"{bound}\"}} {total}")?;
        }
        writeln!(text, "fairlane_{name}_sum{{{labels}}} {}", times.total().as_secs_f64())?;
        writeln!(text, "fairlane_{name}_count{{{labels}}} {total}")
    }
}
