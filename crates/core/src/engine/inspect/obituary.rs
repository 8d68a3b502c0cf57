//! Reading a dead letter's history, and undoing it.

use serde::{Deserialize, Serialize};

use crate::{
    Message, Table, Value,
    engine::death_record::{FIRST, LAST, text},
    protocol::arguments::{DEATH, DELIVERY_COUNT, REJECTION_REASON},
};

/// Where and why a dead letter last died.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Obituary {
    /// The queue that it died in.
    pub queue: String,
    /// The reason, as [`Death::as_str`](crate::delivery::Death::as_str) gives it.
    pub reason: String,
    /// How often it has died there for that reason.
    pub count: u64,
    /// When it first did, in seconds since the Unix epoch.
    pub time: u64,
    /// What the worker said as it rejected the message.
    pub remark: Option<String>,
}

impl Obituary {
    /// What `message`'s headers say. A publisher can write them too, so believe them only of a
    /// [dead letter](super::MessageStatus::dead_letter).
    pub fn of(message: &Message) -> Option<Self> {
        let death = last_death(message)?;
        let count = death.get("count").and_then(Value::as_i64).unwrap_or(1);
        Some(Self {
            queue: text(&death, "queue").into(),
            reason: text(&death, "reason").into(),
            count: count.unsigned_abs(),
            time: if let Some(Value::Timestamp(time)) = death.get("time") { *time } else { 0 },
            remark: message.header(REJECTION_REASON).and_then(|it| it.as_str().map(Into::into)),
        })
    }
}

pub(super) fn last_death(message: &Message) -> Option<Table> {
    let Value::Array(deaths) = message.header(DEATH)? else { return None };
    if let Value::Table(death) = deaths.into_iter().next()? { Some(death) } else { None }
}

/// The message with the address and time to live that it had before `death`, and no history.
pub(super) fn revive(message: &Message, death: &Table) -> Option<Message> {
    let (Value::String(exchange), Value::String(key)) =
        (death.get("exchange")?, death.get("routing-keys")?.as_array()?.first()?)
    else {
        return None;
    };
    let expiration = death.get("original-expiration").and_then(Value::as_str);
    let edit = message.edit().address(exchange, key).expiration(expiration);
    let history = [DEATH, DELIVERY_COUNT, REJECTION_REASON].into_iter().chain(FIRST).chain(LAST);
    history.fold(edit, |edit, header| edit.without_header(header)).apply().ok()
}
