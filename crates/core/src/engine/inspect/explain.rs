//! Putting into words why messages are not moving.
//!
//! Whatever a client chose, such as a name or a key, is quoted with its control characters escaped.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    diagnose::{Blocker, Cause, Finding},
    holders::{Activity, ConsumerSummary, Holder},
    span::Span,
};
use crate::{
    Now,
    engine::{
        Engine,
        queue::{Queue, Repeater},
    },
};

/// The most characters of a body, key or name that are quoted.
const EXCERPT: usize = 60;
/// The most workers that one explanation names.
const NAMED_WORKERS: usize = 3;

/// One reason that a queue's messages are not moving. It displays as two sentences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The kind of reason.
    pub cause: Cause,
    /// What is happening.
    pub explanation: String,
    /// What to do about it.
    pub advice: String,
    /// The [id](ConsumerSummary::id) of the consumer that is most to blame.
    pub consumer: Option<u64>,
}

impl Diagnosis {
    /// A diagnosis that blames no consumer, with the usual advice for its cause.
    pub fn new(cause: Cause, explanation: String) -> Self {
        Self { cause, explanation, advice: advice(cause).into(), consumer: None }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.explanation, self.advice)
    }
}

fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::Paused => "Resume it.",
        Cause::Redelivered => {
            "Fix the worker or the job; with x-delivery-limit and a dead-letter queue, such a job is set aside."
        }
        Cause::NoConsumer => "Start a worker, and check that it names this queue.",
        Cause::DeadLetters => "Peek at them, and then redrive or purge them.",
        Cause::PrefetchFull => {
            "If the workers are stuck, release what they hold; if they are only slow, add workers or raise the prefetch."
        }
        Cause::ChannelFull => {
            "Raise the global prefetch, give this consumer its own channel, or release what the channel's consumers hold."
        }
        Cause::Overdue | Cause::NotReading => "Restart that worker, or start another.",
        Cause::Isolating => "Wait for that job to end, or add workers.",
        Cause::Policy => "If it is stuck, release what it holds; otherwise check x-dispatch.",
        Cause::Hoarding => "Release what it holds, and give it a lower prefetch.",
        Cause::BlockedKey => {
            "Let that message finish or release it; if order within a key does not matter, raise x-key-concurrency."
        }
        Cause::LongHeld => {
            "If it is stuck, release what it holds; x-consumer-timeout does that automatically."
        }
        Cause::OnlyDelayed => "Nothing needs doing.",
        Cause::LowMemory => "Drain or purge the longest queues, or raise the memory budget.",
        Cause::LowDisk => "Free some disk space, or drain or purge the longest queues.",
    }
}

impl Engine {
    /// Why a queue's messages are not moving, most telling first. A healthy queue has no reason.
    pub fn why(&self, now: Now, name: &str) -> Option<Vec<Diagnosis>> {
        let queue = self.queue_named(name)?;
        let narrator = Narrator { engine: self, queue, now };
        Some(self.findings(queue, now.time, &mut 0).map(|it| narrator.tell(&it)).collect())
    }
}

struct Narrator<'a> {
    engine: &'a Engine,
    queue: &'a Queue,
    now: Now,
}

impl Narrator<'_> {
    fn tell(&self, finding: &Finding<'_>) -> Diagnosis {
        let (explanation, blamed) = match finding {
            Finding::Plain(cause) => (self.plain(*cause), None),
            Finding::Worker(cause, holder) => (self.worker(*cause, *holder), Some(holder)),
            Finding::Redelivered(repeater) => (redelivered(repeater), None),
            Finding::BlockedKey { key, waiting, by } => {
                let (key, waiting) = (quote(key), waiting_phrase(*waiting as usize));
                let holder =
                    if let Blocker::Unacked { holder, .. } = by { Some(holder) } else { None };
                (
                    format!(
                        "Key {key} is blocked: {waiting} behind one that {}.",
                        self.blocker(by)
                    ),
                    holder,
                )
            }
        };
        let consumer = blamed.map(|holder| holder.serial);
        Diagnosis { consumer, ..Diagnosis::new(finding.cause(), explanation) }
    }

    fn plain(&self, cause: Cause) -> String {
        let Queue { ready, delayed, .. } = self.queue;
        let waiting = waiting_phrase(ready.len());
        match cause {
            Cause::Paused => format!("The queue is paused, and {waiting}."),
            Cause::DeadLetters => {
                format!("The queue keeps dead letters and has no consumer: {waiting}.")
            }
            Cause::OnlyDelayed => {
                let next = Span(delayed.next_due().unwrap_or(self.now.time).since(self.now.time));
                let delayed = counted(delayed.len(), "message is", "messages are");
                format!("Nothing is ready: {delayed} delayed, and the next is due in {next}.")
            }
            _ => format!("{waiting}, and the queue has no consumer."),
        }
    }

    fn worker(&self, cause: Cause, holder: Holder<'_>) -> String {
        let (it, waiting) = (self.describe(holder), waiting_phrase(self.queue.ready.len()));
        let (who, holding) = (name(&it), holding(&it));
        match cause {
            Cause::PrefetchFull => {
                format!(
                    "{waiting}, and every consumer is at its prefetch: {}.",
                    self.roll_call(holder)
                )
            }
            Cause::ChannelFull => format!(
                "{waiting}, and the channel of {who} is at its global prefetch: its consumers hold {} of {} across all their queues.",
                it.channel_unacked, it.channel_prefetch
            ),
            Cause::Overdue => format!(
                "{waiting}, and {who} gets nothing new until it settles what was taken back from it."
            ),
            Cause::NotReading => format!("{waiting}, and {who} is not reading its connection."),
            Cause::Isolating => format!(
                "{waiting} while those that were lost with a worker are retried one at a time: {who} {holding}."
            ),
            Cause::Hoarding => {
                let is_idle = |it: &Holder<'_>| self.engine.activity(*it) == Activity::Idle;
                let idle = self.queue.holders().filter(is_idle).count();
                let idle = counted(idle, "other consumer is", "other consumers are");
                format!("One worker is hoarding while {idle} idle: {who} {holding}.")
            }
            Cause::LongHeld => {
                let silence = Span(holder.pace.silence(self.now.time));
                format!("A worker has finished nothing for {silence}: {who} {holding}.")
            }
            _ => format!("{waiting}, and the dispatch policy sends no more: {who} {holding}."),
        }
    }

    /// Who holds what, starting with `first`.
    fn roll_call(&self, first: Holder<'_>) -> String {
        let is_full = |it: &Holder<'_>| self.engine.activity(*it) == Activity::AtPrefetch;
        let others = self.queue.holders().filter(is_full).filter(|it| it.serial != first.serial);
        let mut all = std::iter::once(first).chain(others);
        let named = all.by_ref().take(NAMED_WORKERS).map(|holder| self.describe(holder));
        let mut parts: Vec<_> = named.map(|it| format!("{} {}", name(&it), holding(&it))).collect();
        parts.extend(Some(all.count()).filter(|&rest| rest > 0).map(|n| format!("and {n} more")));
        parts.join("; ")
    }

    fn blocker(&self, blocker: &Blocker<'_>) -> String {
        match *blocker {
            Blocker::Unacked { holder, sent_at } => {
                let held = Span(self.now.time.since(sent_at));
                format!("{} has held for {held}", name(&self.describe(holder)))
            }
            Blocker::Retrying { due } => {
                format!("failed and is retried in {}", Span(due.since(self.now.time)))
            }
        }
    }

    fn describe(&self, holder: Holder<'_>) -> ConsumerSummary {
        self.engine.describe_holder(self.queue, holder, self.now, &mut 0)
    }
}

fn redelivered(Repeater { id, attempts, message }: &Repeater) -> String {
    let label = message.as_ref().map(|message| {
        let own_id = message.properties().message_id;
        format!(" ({})", quote(own_id.as_ref().map_or(message.body(), |it| it.as_bytes())))
    });
    let label = label.unwrap_or_default();
    format!("Message {}{label} has failed {attempts} times and keeps being redelivered.", id.0)
}

fn name(it: &ConsumerSummary) -> String {
    let kind = if it.activity == Activity::Fetching { "fetcher" } else { "consumer" };
    let label = it.connection.as_deref().unwrap_or(&it.tag);
    match label.is_empty() || label.starts_with("amq.ctag-") {
        true => format!("{kind} {} ({})", it.id, it.peer),
        false => format!("{kind} {} ({}, {})", it.id, quote(label.as_bytes()), it.peer),
    }
}

fn holding(it: &ConsumerSummary) -> String {
    let count = match it.prefetch {
        0 => counted(it.unacked as usize, "message", "messages"),
        prefetch => format!("{} of {prefetch}", it.unacked),
    };
    match it.held_for {
        Some(held) if it.unacked > 1 => format!("holds {count}, the oldest for {held}"),
        Some(held) => format!("has held {count} for {held}"),
        None => "holds nothing".into(),
    }
}

fn waiting_phrase(count: usize) -> String {
    counted(count, "message is waiting", "messages are waiting")
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn quote(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(4 * EXCERPT + 1)]);
    let mut excerpt: String = text.chars().take(EXCERPT).collect();
    excerpt.extend((excerpt.len() < text.len()).then_some('…'));
    format!("{excerpt:?}")
}
