//! `why`, `queues`, `consumers` and `peek`.

use anyhow::Result;
use fairlane::{
    Name,
    broker::ops::{ConsumerSummary, QueueSummary, Span, State},
};

use super::{
    remote::Remote,
    terminal::{counted, printable, table},
};
use crate::api::{
    ConsumersQuery, MAX_MESSAGES, MAX_ROWS, MessageView, OneQueue, Overview, PeekQuery,
    QueueDetail, QueuesQuery, Sort,
};

/// The most bytes of a body that a table shows.
const EXCERPT: usize = 60;

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

#[derive(clap::Args)]
pub(crate) struct Why {
    /// The queue
    queue: Name,
    #[command(flatten)]
    remote: Remote,
}

impl Why {
    pub(super) fn run(self) -> Result<()> {
        let QueueDetail { queue, why, dead_letter_queues, .. } =
            self.remote.get("queue", &OneQueue { queue: self.queue })?;
        self.remote.print(&why, |why| {
            let QueueSummary { name, ready, unacked, consumers, .. } = queue;
            let consumers = counted(consumers, "consumer");
            let reasons: Vec<_> = why.iter().map(|reason| printable(&reason.to_string())).collect();
            let verdict = match reasons.is_empty() {
                true => {
                    format!("{name:?} is healthy: {ready} ready, {unacked} unacked, {consumers}.")
                }
                false => reasons.join("\n"),
            };
            let dead = dead_letter_queues.iter().filter(|it| it.holds_dead_letters);
            dead.fold(verdict, |text, QueueSummary { name, ready, .. }| {
                let held = counted(*ready, "message");
                format!("{text}\nIts dead-letter queue {name:?} holds {held}; see `fairlane peek`.")
            })
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Queues {
    /// Only those whose names contain this
    search: Option<String>,
    /// Their order
    #[arg(long, value_enum, default_value_t)]
    sort: Sort,
    #[command(flatten)]
    remote: Remote,
}

impl Queues {
    pub(super) fn run(self) -> Result<()> {
        let search = self.search.unwrap_or_default();
        let query = QueuesQuery { search, sort: self.sort, offset: 0, limit: Some(MAX_ROWS) };
        let Overview { queues, matching, blocked, .. } = self.remote.get("queues", &query)?;
        let headings = ["QUEUE", ">READY", ">UNACKED", ">DELAYED", ">CONSUMERS", ">OLDEST", "WHY"];
        let row = |it: &QueueSummary| {
            let [ready, unacked, delayed, consumers] =
                [it.ready, it.unacked, it.delayed, it.consumers].map(|count| count.to_string());
            [
                it.name.to_string(),
                ready,
                unacked,
                delayed,
                consumers,
                or_dash(it.oldest),
                or_dash(it.cause),
            ]
        };
        self.remote.print(&queues, |queues| table(headings, queues.iter().map(row)))?;
        if matching > queues.len() {
            eprintln!("These are {} of {matching}; search to see the others.", queues.len());
        }
        blocked.inspect(|reason| eprintln!("{}", printable(&reason.to_string())));
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Consumers {
    /// Only this queue's
    queue: Option<Name>,
    #[command(flatten)]
    remote: Remote,
}

impl Consumers {
    pub(super) fn run(self) -> Result<()> {
        let consumers = list_consumers(&self.remote, self.queue)?;
        self.remote.print(&consumers, |consumers| consumer_table(consumers))?;
        if consumers.len() == MAX_ROWS {
            eprintln!("These are the first {MAX_ROWS}.");
        }
        Ok(())
    }
}

pub(super) fn list_consumers(remote: &Remote, queue: Option<Name>) -> Result<Vec<ConsumerSummary>> {
    remote.get("consumers", &ConsumersQuery { queue, limit: Some(MAX_ROWS) })
}

pub(super) fn consumer_table(consumers: &[ConsumerSummary]) -> String {
    let headings = ["QUEUE", ">ID", "STATE", ">HOLDS", ">HELD FOR", ">DELIVERED", "PEER", "NAME"];
    let row = |it: &ConsumerSummary| {
        let limit = if it.prefetch == 0 { String::new() } else { format!("/{}", it.prefetch) };
        [
            it.queue.to_string(),
            it.id.to_string(),
            it.activity.to_string(),
            format!("{}{limit}", it.unacked),
            or_dash(it.held_for),
            it.delivered.to_string(),
            it.peer.clone(),
            it.connection.clone().unwrap_or_else(|| it.tag.to_string()),
        ]
    };
    table(headings, consumers.iter().map(row))
}

#[derive(clap::Args)]
pub(crate) struct Peek {
    /// The queue
    queue: Name,
    /// How many messages to show
    #[arg(long, short = 'n', default_value_t = 10)]
    count: usize,
    /// How many to pass over first
    #[arg(long, default_value_t = 0, value_name = "COUNT")]
    skip: usize,
    /// Those that workers hold, and not the ready ones
    #[arg(long)]
    unacked: bool,
    /// Those that wait for their time, and not the ready ones
    #[arg(long, conflicts_with = "unacked")]
    delayed: bool,
    /// Show headers, properties and whole bodies, as --json does
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Peek {
    pub(super) fn run(self) -> Result<()> {
        let messages = self.fetch()?;
        self.remote.print(&messages, |messages| match self.full {
            true => messages.iter().map(in_full).collect::<Vec<_>>().join("\n\n"),
            false => {
                table([">ID", ">AGE", ">ATTEMPTS", "NOTE", "BODY"], messages.iter().map(in_brief))
            }
        })
    }

    fn fetch(&self) -> Result<Vec<MessageView>> {
        let state = match (self.unacked, self.delayed) {
            (true, _) => State::Unacked,
            (_, true) => State::Delayed,
            _ => State::Ready,
        };
        let bytes = (!self.full && !self.remote.json).then_some(EXCERPT);
        let mut messages = Vec::new();
        while messages.len() < self.count {
            let offset = self.skip.saturating_add(messages.len());
            let limit = Some(MAX_MESSAGES.min(self.count - messages.len()));
            let query = PeekQuery { queue: self.queue.clone(), state, offset, limit, bytes };
            let page: Vec<MessageView> = self.remote.get("peek", &query)?;
            if page.is_empty() {
                break;
            }
            messages.extend(page);
        }
        Ok(messages)
    }
}

fn in_brief(message: &MessageView) -> [String; 5] {
    let MessageView { status, body, size, .. } = message;
    let body = match message {
        MessageView { base64: true, .. } => format!("({size} bytes, not text)"),
        MessageView { truncated: true, .. } => format!("{body}…"),
        _ => body.clone(),
    };
    let note = or_dash(note(message));
    [status.id.to_string(), status.age.to_string(), status.attempts.to_string(), note, body]
}

fn note(MessageView { status, death, .. }: &MessageView) -> Option<String> {
    let held = |(id, time): (u64, Span)| format!("consumer {id} has held it for {time}");
    let held = status.consumer.zip(status.held_for).map(held);
    held.or(status.due_in.map(|time| format!("due in {time}"))).or_else(|| {
        let death = death.as_ref()?;
        let remark = death.remark.as_ref().map(|remark| format!(": {remark:.EXCERPT$}"));
        Some(format!("{} in {}{}", death.reason, death.queue, remark.unwrap_or_default()))
    })
}

fn in_full(message: &MessageView) -> String {
    let MessageView { status, exchange, routing_key, properties, headers, size, body, .. } =
        message;
    let attempts = counted(status.attempts.into(), "failed attempt");
    let encoding = if message.base64 { ", in Base64" } else { "" };
    let mut lines = vec![format!("Message {}: {} old, {attempts}", status.id, status.age)];
    lines.extend(note(message).map(|note| format!("  {note}")));
    lines.push(format!("  exchange {exchange:?}, routing key {routing_key:?}"));
    lines.extend(properties.iter().map(|(name, value)| format!("  {name}: {value}")));
    lines.extend(headers.iter().map(|(name, value)| format!("  header {name}: {value}")));
    lines.push(format!("  body of {}{encoding}:", counted(*size, "byte")));
    lines.extend(body.split('\n').map(|line| format!("    {line}")));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}
