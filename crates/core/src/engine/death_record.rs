//! The `x-death` headers, as RabbitMQ writes them.

use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use super::{entry::Flags, services::agenda::DeadLetter};
use crate::{
    Message, Table, Value,
    delivery::Death,
    encoding::{EncodingError, clip},
    message::Property,
    protocol::arguments::{DEATH, REJECTION_REASON},
};

/// The most pairs of queue and reason that a message remembers. The oldest are forgotten.
const MAX_DEATHS: usize = 64;
/// A worker's remark is cut to this, so that the headers still fit in a small frame.
const MAX_REMARK_LEN: usize = 1024;

pub(super) const FIRST: [&str; 3] =
    ["x-first-death-reason", "x-first-death-queue", "x-first-death-exchange"];
pub(super) const LAST: [&str; 3] =
    ["x-last-death-reason", "x-last-death-queue", "x-last-death-exchange"];

/// Where and why a message has died, newest first.
pub(super) struct Deaths(Value);

impl Deaths {
    /// The deaths of `message`, this one in `queue` included.
    pub(super) fn of(message: &Message, letter: &DeadLetter, queue: &str, now: SystemTime) -> Self {
        // What a publisher wrote is not believed.
        let earlier = letter.entry.is(Flags::DEAD_LETTER).then(|| message.header(DEATH)).flatten();
        let earlier = if let Some(Value::Array(earlier)) = earlier { earlier } else { Vec::new() };
        let table = |death| if let Value::Table(death) = death { Some(death) } else { None };
        let mut deaths: Vec<Table> = earlier.into_iter().filter_map(table).collect();

        let reason = letter.death.as_str();
        let same = |death: &Table| text(death, "queue") == queue && text(death, "reason") == reason;
        let latest = match deaths.iter().position(same).map(|index| deaths.remove(index)) {
            Some(death) => {
                let count = death.get("count").and_then(Value::as_i64).unwrap_or(0);
                death.with("count", count.saturating_add(1))
            }
            None => first_death(message, queue, reason, now),
        };
        deaths.insert(0, latest);
        deaths.truncate(MAX_DEATHS);
        Self(Value::Array(deaths.into_iter().map(Value::Table).collect()))
    }

    /// Whether going to `queue` would close a loop in which no worker has a say.
    pub(super) fn would_circle(&self, queue: &str) -> bool {
        let by_worker = [Death::Rejected.as_str(), Death::Timeout.as_str()];
        let deaths = self.0.as_array().into_iter().flatten().filter_map(Value::as_table);
        let unattended = deaths.take_while(|death| !by_worker.contains(&text(death, "reason")));
        { unattended }.any(|death| text(death, "queue") == queue)
    }

    /// The message as it is published to the letter's target.
    pub(super) fn write(
        &self,
        message: &Message,
        letter: &DeadLetter,
        queue: &str,
    ) -> Result<Message, EncodingError> {
        let target = &letter.target;
        let key = target.routing_key.as_ref().map_or(message.routing_key(), |key| key.as_bytes());
        let mut edit = message.edit().address(target.exchange.as_bytes(), key).expiration(None);
        edit = edit.header(DEATH, &self.0);
        let summary = [letter.death.as_str().into(), queue.into(), string(message.exchange())];
        let first = FIRST.iter().filter(|_| !letter.entry.is(Flags::DEAD_LETTER));
        for (name, value) in first.chain(&LAST).zip(summary.iter().cycle()) {
            edit = edit.header(name, value);
        }
        if target.routing_key.is_some() {
            edit = edit.without_header("BCC");
        }
        match &letter.remark {
            Some(remark) => edit.header(REJECTION_REASON, &clip(remark, MAX_REMARK_LEN).into()),
            // An earlier rejection's remark would be taken for this one's.
            None if letter.death == Death::Rejected => edit.without_header(REJECTION_REASON),
            None => edit,
        }
        .apply()
    }
}

fn first_death(message: &Message, queue: &str, reason: &str, now: SystemTime) -> Table {
    let mut keys = vec![string(message.routing_key())];
    if let Some(Value::Array(copies)) = message.header("CC") {
        keys.extend(copies.into_iter().filter(|key| matches!(key, Value::String(_))));
    }
    let seconds = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let expiration =
        message.property(Property::Expiration).map(|ttl| ("original-expiration", string(ttl)));
    let fields = [
        ("count", Value::I64(1)),
        ("reason", reason.into()),
        ("queue", queue.into()),
        ("time", Value::Timestamp(seconds)),
        ("exchange", string(message.exchange())),
        ("routing-keys", keys.into()),
    ];
    expiration.into_iter().chain(fields).collect()
}

fn string(bytes: &[u8]) -> Value {
    Value::String(Bytes::copy_from_slice(bytes))
}

pub(super) fn text<'a>(death: &'a Table, field: &str) -> &'a str {
    death.get(field).and_then(Value::as_str).unwrap_or_default()
}
