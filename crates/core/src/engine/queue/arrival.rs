//! How messages enter a queue: published, dead-lettered, or recovered from the store.

use std::time::Duration;

use bytes::Bytes;

use super::Queue;
use crate::{
    Message, Time, Value,
    delivery::{self, Fate, Room},
    engine::{
        entry::{Entry, Flags, Payload},
        options::Sorting,
        services::Services,
    },
    message::{Property, Traits},
    store::{History, ItemId, Placement, Record},
};

/// On a quorum queue, a priority above this is high and any other is normal.
const NORMAL_PRIORITY: u8 = 4;

#[derive(Clone, Copy)]
pub(crate) enum Arrival {
    Published { delay: Option<Duration> },
    DeadLettered,
}

impl Queue {
    #[inline]
    pub(crate) fn room_for(&self, message: &Message) -> Room {
        let Some(limit) = &self.options.length else { return Room::Free };
        let body_bytes = self.ready.body_bytes() + message.body().len() as u64;
        if limit.is_exceeded(self.ready.len() + 1, body_bytes) {
            limit.when_full
        } else {
            Room::Free
        }
    }

    #[inline]
    pub(crate) fn enqueue(
        &mut self,
        message: Message,
        arrival: Arrival,
        room: Room,
        services: &mut Services,
    ) {
        let (delay, dead_letter) = match arrival {
            Arrival::Published { delay } => (delay, false),
            Arrival::DeadLettered => (None, true),
        };
        let fate = delivery::on_publish(room, delay);
        let now = services.now;
        let ready_at = if let Fate::Delayed(delay) = fate { now.time + delay } else { now.time };
        let (priority, key) = self.sort_fields(&message);
        let expires = message.traits().has(Traits::EXPIRES);
        let id = services.journal.next_id();
        let mut flags = origin_flags(expires, dead_letter);
        // As in RabbitMQ, a quorum queue stores a message whatever its delivery mode.
        let persists = message.is_persistent() || self.options.quorum;
        let payload = match self.stored.filter(|_| room == Room::Free && persists) {
            None => Payload::Resident(message),
            Some(queue) => {
                flags.insert(Flags::DURABLE);
                let body_len =
                    u32::try_from(message.body().len()).expect("sizes are checked on arrival");
                let placement = Placement {
                    queue,
                    ready_at: now.to_wall(ready_at),
                    delayed: fate != Fate::Ready,
                    expires,
                    dead_letter,
                    priority,
                    body_len,
                    key: key.clone(),
                };
                let resident =
                    services.keeps_resident(self.resident_bytes).then(|| message.clone());
                services.journal.write(Record::Enqueue(id, placement, message));
                resident.map_or(Payload::Stored { body_len }, Payload::Resident)
            }
        };
        let lane = self.ready.admit(key, &mut services.entry_bytes);
        let entry = Entry { id, ready_at, payload, lane, attempts: 0, priority, flags };
        self.adopt(entry, fate, services);
    }

    /// Puts back a stored message. `ready_at` is its placement's time on the engine's clock.
    pub(crate) fn restore(
        &mut self,
        id: ItemId,
        placement: Placement,
        history: History,
        ready_at: Time,
        services: &mut Services,
    ) {
        let Placement { expires, dead_letter, priority, body_len, key, .. } = placement;
        let mut flags = origin_flags(expires, dead_letter) | Flags::DURABLE;
        flags.set(Flags::REDELIVERED, history.redelivered);
        flags.set(Flags::SUSPECT, history.suspect);
        let (payload, lane) =
            (Payload::Stored { body_len }, self.ready.admit(key, &mut services.entry_bytes));
        let mut entry =
            Entry { id, ready_at, payload, lane, attempts: history.attempts, priority, flags };
        let now = services.now;
        let due = history.retry_at.map_or(ready_at, |retry_at| now.time_at(retry_at));
        // It died, and the broker stopped before it was moved. A suspect has not had its last try.
        let is_spent = self.options.delivery_limit.is_some_and(|limit| history.attempts > limit);
        let fate = match is_spent && !history.suspect {
            true => Fate::Dead(delivery::Death::DeliveryLimit),
            false => delivery::on_publish(Room::Free, Some(due.since(now.time))),
        };
        if matches!(fate, Fate::Delayed(_)) && history.retry_at.is_some() {
            self.ready.hold_key(&mut entry);
        }
        self.note_attempts(&entry);
        self.adopt(entry, fate, services);
    }

    #[inline]
    fn adopt(&mut self, entry: Entry, fate: Fate, services: &mut Services) {
        self.counts.published += 1;
        services.counts.published += 1;
        services.entry_bytes += entry.footprint();
        if entry.resident().is_some() {
            self.resident_bytes += entry.footprint();
        }
        self.carry_out(entry, fate, None, services);
        self.schedule(services);
    }

    /// The priority and key that this queue sorts `message` by.
    #[inline]
    fn sort_fields(&self, message: &Message) -> (u8, Option<Bytes>) {
        let priority = || message.property(Property::Priority).map_or(0, |priority| priority[0]);
        match &self.options.sorting {
            Sorting::FirstIn => (0, None),
            Sorting::Priority { max } => (priority().min(*max), None),
            Sorting::HighAndNormal => ((priority() > NORMAL_PRIORITY).into(), None),
            Sorting::Key { header, .. } => (0, message.header(header).and_then(key_bytes)),
        }
    }
}

#[inline]
fn origin_flags(expires: bool, dead_letter: bool) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::EXPIRES, expires);
    flags.set(Flags::DEAD_LETTER, dead_letter);
    flags
}

/// A number is the same key whatever its width, and the same as its decimal text.
fn key_bytes(value: Value) -> Option<Bytes> {
    match (value.as_i64(), value) {
        (Some(number), _) => Some(number.to_string().into()),
        (_, Value::String(bytes) | Value::Bytes(bytes)) => Some(bytes),
        (_, Value::Void) => None,
        (_, other) => {
            let mut encoded = Vec::new();
            other.encode_field("", &mut encoded, 1).ok().map(|()| encoded.into())
        }
    }
}
