//! One message's place in one queue.

use crate::{
    Message, Time,
    store::{History, ItemId, WallMicros},
};

/// Forty bytes, which is all that a message that is paged out costs the engine.
pub(crate) struct Entry {
    pub(crate) id: ItemId,
    /// When it became ready, or will. A requeue keeps it, and so keeps the entry's position.
    pub(crate) ready_at: Time,
    pub(crate) payload: Payload,
    /// Its key's lane, on a queue with keys.
    pub(crate) lane: u32,
    pub(crate) attempts: u16,
    pub(crate) priority: u8,
    pub(crate) flags: Flags,
}

pub(crate) enum Payload {
    Resident(Message),
    /// In the store, under the entry's id.
    Stored {
        body_len: u32,
    },
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub(crate) struct Flags: u8 {
        /// The store has it.
        const DURABLE = 1;
        const REDELIVERED = 1 << 1;
        /// It was lost together with a worker, and is retried alone.
        const SUSPECT = 1 << 2;
        /// It has a time to live of its own.
        const EXPIRES = 1 << 3;
        /// It counts against its key's concurrency.
        const HOLDS_KEY = 1 << 4;
        /// Its `x-death` was written here, and not by a publisher.
        const DEAD_LETTER = 1 << 5;
    }
}

/// What first-in order sorts by.
pub(crate) type Position = (Time, ItemId);

impl Entry {
    #[inline]
    pub(crate) fn position(&self) -> Position {
        (self.ready_at, self.id)
    }

    #[inline]
    pub(crate) fn is(&self, flag: Flags) -> bool {
        self.flags.contains(flag)
    }

    #[inline]
    pub(crate) fn resident(&self) -> Option<&Message> {
        match &self.payload {
            Payload::Resident(message) => Some(message),
            Payload::Stored { .. } => None,
        }
    }

    #[inline]
    pub(crate) fn body_len(&self) -> usize {
        match &self.payload {
            Payload::Resident(message) => message.body().len(),
            Payload::Stored { body_len } => *body_len as usize,
        }
    }

    /// The memory that it takes, with an allowance for the allocator's and the store's share.
    #[inline]
    pub(crate) fn footprint(&self) -> usize {
        size_of::<Self>() + 16 + self.resident().map_or(0, |message| message.as_bytes().len())
    }

    pub(crate) fn history(&self, retry_at: Option<WallMicros>) -> History {
        History {
            redelivered: self.is(Flags::REDELIVERED),
            suspect: self.is(Flags::SUSPECT),
            attempts: self.attempts,
            retry_at,
        }
    }
}

const _: () = assert!(size_of::<Entry>() <= 40, "a backlog's memory is a multiple of this");
