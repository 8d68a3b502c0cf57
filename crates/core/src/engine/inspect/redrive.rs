//! Sending dead letters back to the queues that they died in.
//!
//! [`Engine::sweep_slice`] hands out letters, [`Letter::address`] reads and rewrites each without
//! the engine, and [`Engine::send_back`] moves them. The new entry and the end of the old one land
//! in one group of records, so each move is atomic.

use super::{
    SLICE_BYTES,
    obituary::{last_death, revive},
    peek::Glimpse,
};
use crate::{
    Message, Name, Now,
    delivery::{self, Removal, Room, WhileReady},
    engine::{
        Engine,
        death_record::text,
        entry::{Flags, Position},
        ids::QueueId,
        options::LengthLimit,
        queue::{Arrival, Place},
    },
};

/// The most letters that one slice hands out.
const SLICE_LETTERS: usize = 1024;
/// The most entries that one slice passes over.
const SLICE_ENTRIES: usize = 32_768;

/// One pass over the messages that were ready in a queue when it began. Later ones are not part of
/// it, so a letter that dies again is not met again.
#[derive(Debug)]
pub struct Sweep {
    pub(super) queue: QueueId,
    /// `None` at the end.
    pub(super) next: Option<Place>,
    pub(super) newest: Position,
    /// How many messages it has passed.
    pub examined: usize,
    /// How many messages were ready when it began.
    pub total: usize,
    /// How many of the messages that were wanted are no dead letters.
    pub not_dead: usize,
}

impl Sweep {
    /// Whether it has reached the end, or its queue is gone.
    pub fn is_done(&self) -> bool {
        self.next.is_none()
    }
}

/// A dead letter that a [`Sweep`] has come to.
#[derive(Debug)]
pub struct Letter {
    place: Place,
    is_resident: bool,
}

/// A dead letter that is ready to go back.
#[derive(Debug)]
pub struct Return {
    /// The queue that it died in.
    pub origin: Name,
    /// Why it died.
    pub reason: String,
    letter: Letter,
    message: Message,
}

impl Letter {
    /// Addresses the letter, whose payload is `message`. `None` if that names no origin.
    pub fn address(self, message: &Message) -> Option<Return> {
        let death = last_death(message)?;
        let (origin, reason) = (Name::new(text(&death, "queue")).ok()?, text(&death, "reason"));
        Some(Return {
            origin,
            reason: reason.into(),
            letter: self,
            message: revive(message, &death)?,
        })
    }
}

/// What became of a [`Return`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returned {
    /// It is back in its origin.
    Moved,
    /// It had left its queue meanwhile.
    Vanished,
    /// It stays, because its origin has been deleted.
    OriginGone,
    /// It stays, because its origin is at its length limit or could keep it only in memory.
    OriginFull,
}

impl Engine {
    /// Starts a pass over a queue's ready messages.
    pub fn sweep(&mut self, now: Now, name: &str) -> Option<Sweep> {
        self.advance(now);
        let queue = self.queue_named(name)?;
        Some(Sweep {
            queue: queue.id,
            next: Some(Place::first()),
            newest: (self.services.now.time, self.services.journal.last_id()),
            examined: 0,
            total: queue.ready.len(),
            not_dead: 0,
        })
    }

    /// The next few dead letters whose [ids](super::MessageStatus::id) are `wanted`, and at most `limit`.
    pub fn sweep_slice(
        &self,
        sweep: &mut Sweep,
        limit: usize,
        wanted: impl Fn(u64) -> bool,
    ) -> Vec<Glimpse<Letter>> {
        let (mut letters, mut bytes) = (Vec::new(), 0);
        let Some((start, queue)) = sweep.next.take().zip(self.queues.get(sweep.queue)) else {
            return letters;
        };
        for (passed, (place, entry)) in queue.ready.walk(start, sweep.newest).enumerate() {
            let is_full = letters.len() >= limit.min(SLICE_LETTERS) || bytes >= SLICE_BYTES;
            if is_full || passed >= SLICE_ENTRIES {
                sweep.next = Some(place);
                break;
            }
            sweep.examined += 1;
            if wanted(entry.id.0) && entry.is(Flags::DEAD_LETTER) {
                bytes += entry.body_len();
                let is_resident = entry.resident().is_some();
                letters.push(self.glimpse(Letter { place, is_resident }, entry));
            } else if wanted(entry.id.0) {
                sweep.not_dead += 1;
            }
        }
        letters
    }

    /// Moves letters to the backs of their origins, with no failed attempts, and says what became
    /// of each. Unless there is `spare_memory`, one that would have to come into memory stays.
    pub fn send_back(
        &mut self,
        now: Now,
        sweep: &Sweep,
        returns: Vec<Return>,
        spare_memory: bool,
    ) -> Vec<Returned> {
        self.advance(now);
        let outcomes = returns.into_iter().map(|it| self.send_one(sweep.queue, it, spare_memory));
        let outcomes = outcomes.collect();
        self.run_agenda();
        outcomes
    }

    fn send_one(&mut self, source: QueueId, letter: Return, spare_memory: bool) -> Returned {
        let Return { origin, letter: Letter { place, is_resident }, message, .. } = letter;
        let Some(origin) = self.queues.find(origin.as_bytes()) else { return Returned::OriginGone };
        let target = &self.queues[origin];
        // Under `drop-head` too: bringing one message back must not push another out.
        let (count, bytes) = (target.ready.len(), target.ready.body_bytes());
        let is_exceeded =
            |limit: LengthLimit| limit.is_exceeded(count + 1, bytes + message.body().len() as u64);
        let fits_memory = spare_memory || is_resident || target.stored.is_some();
        if target.options.length.is_some_and(is_exceeded) || !fits_memory {
            return Returned::OriginFull;
        }
        let Some(source) = self.queues.get_mut(source) else { return Returned::Vanished };
        let Some(entry) = source.ready.remove(place) else { return Returned::Vanished };
        let fate = delivery::from_ready(WhileReady::Removed(Removal::Moved));
        source.carry_out(entry, fate, None, &mut self.services);
        source.schedule(&mut self.services);
        let arrival = Arrival::Published { delay: None };
        self.queues[origin].enqueue(message, arrival, Room::Free, &mut self.services);
        Returned::Moved
    }
}
