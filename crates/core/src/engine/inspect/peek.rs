//! Looking at messages without changing anything.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{SLICE_BYTES, span::Span};
use crate::{
    Message, Now,
    engine::{
        Engine,
        entry::{Entry, Flags},
        services::pager::Lookup,
    },
    store::ItemId,
};

/// The most messages that one call hands out.
const SLICE_MESSAGES: usize = 1000;

/// The states in which a queue holds a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It waits for a consumer. These are listed in about the order that they will be delivered.
    #[default]
    Ready,
    /// A worker holds it. These are listed by channel, oldest first.
    Unacked,
    /// It waits for its time. These are listed roughly earliest first.
    Delayed,
}

/// What a queue knows of one of its messages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MessageStatus {
    /// The broker's number for it, which lasts while it stays in this queue.
    pub id: u64,
    /// Its failed attempts.
    pub attempts: u16,
    /// Whether it may have been delivered before.
    pub redelivered: bool,
    /// Whether the broker dead-lettered it to this queue.
    pub dead_letter: bool,
    /// How long ago it first became ready.
    pub age: Span,
    /// If it is delayed: how long until it is ready.
    pub due_in: Option<Span>,
    /// If it is unacked: the [id](super::ConsumerSummary::id) of the consumer that holds it.
    pub consumer: Option<u64>,
    /// If it is unacked: for how long.
    pub held_for: Option<Span>,
}

/// Something about a message, and the message unless it is paged out.
#[derive(Debug)]
#[non_exhaustive]
pub struct Glimpse<T> {
    /// What was asked for.
    pub about: T,
    /// The message, or the id to [load](crate::store::Store::load) it by, after the next
    /// [`StoreWork`](crate::engine::StoreWork) is appended and unless that removes it.
    pub message: Result<Message, ItemId>,
}

impl Engine {
    /// A queue's messages in `state` whose positions are in `range`. It stops early at 1,000
    /// messages or 4 MiB, but gives at least one if there is one.
    pub fn peek(
        &self,
        now: Now,
        name: &str,
        state: State,
        range: Range<usize>,
    ) -> Option<Vec<Glimpse<MessageStatus>>> {
        let (queue, now) = (self.queue_named(name)?, now.time);
        let status = |entry: &Entry| MessageStatus {
            id: entry.id.0,
            attempts: entry.attempts,
            redelivered: entry.is(Flags::REDELIVERED),
            dead_letter: entry.is(Flags::DEAD_LETTER),
            age: Span(now.since(entry.ready_at)),
            due_in: None,
            consumer: None,
            held_for: None,
        };
        let seen: Box<dyn Iterator<Item = (MessageStatus, &Entry)>> = match state {
            State::Ready => {
                let blocked = queue.ready.blocked_keys().flat_map(|(_, entries)| entries);
                let entries = queue.ready.upcoming().chain(blocked).skip(range.start);
                Box::new(entries.map(|entry| (status(entry), entry)))
            }
            State::Unacked => Box::new(self.held(queue).flatten().skip(range.start).map(|held| {
                let held_for = Some(Span(now.since(held.delivery.sent_at)));
                let consumer = Some(held.holder.serial);
                (MessageStatus { consumer, held_for, ..status(held.entry) }, held.entry)
            })),
            State::Delayed => {
                Box::new(queue.delayed.iter().skip(range.start).map(|(due, entry)| {
                    (MessageStatus { due_in: Some(Span(due.since(now))), ..status(entry) }, entry)
                }))
            }
        };
        let mut bytes = 0;
        let wanted = seen.take(range.len().min(SLICE_MESSAGES)).take_while(|(_, entry)| {
            let has_room = bytes < SLICE_BYTES;
            bytes += entry.body_len();
            has_room
        });
        Some(wanted.map(|(status, entry)| self.glimpse(status, entry)).collect())
    }

    pub(super) fn glimpse<T>(&self, about: T, entry: &Entry) -> Glimpse<T> {
        let message = match self.services.pager.look_up(entry) {
            Lookup::Here(message) => Ok(message.clone()),
            Lookup::Coming | Lookup::Damaged => Err(entry.id),
        };
        Glimpse { about, message }
    }
}
