//! What every queue and channel draws on.

pub(crate) mod agenda;
pub(crate) mod journal;
pub(crate) mod pager;
pub(crate) mod timers;

use agenda::Agenda;
use journal::Journal;
use pager::Pager;
use timers::Timers;

use super::{
    entry::{Entry, Flags},
    limits::Limits,
};
use crate::{
    Counts, Name, Now,
    delivery::{Exit, Removal},
};

/// The most messages that one queue expires, releases or dead-letters before others get a turn.
pub(crate) const WORK_LIMIT: usize = 4096;

/// How many random characters end a name that the engine invents.
pub(crate) const INVENTED_NAME_LEN: usize = 22;

pub(crate) struct Services {
    pub(crate) now: Now,
    pub(crate) timers: Timers,
    pub(crate) agenda: Agenda,
    pub(crate) journal: Journal,
    pub(crate) pager: Pager,
    pub(crate) rng: fastrand::Rng,
    /// The totals of all queues, past and present.
    pub(crate) counts: Counts,
    /// The footprint of every entry, and of every key.
    pub(crate) entry_bytes: usize,
    memory_budget: usize,
}

impl Services {
    pub(crate) fn new(now: Now, limits: &Limits, seed: u64) -> Self {
        Self {
            now,
            timers: Timers::default(),
            agenda: Agenda::default(),
            journal: Journal::default(),
            pager: Pager::new(limits.memory_budget),
            rng: fastrand::Rng::with_seed(seed),
            counts: Counts::default(),
            entry_bytes: 0,
            memory_budget: limits.memory_budget,
        }
    }

    /// Whether a stored message should stay in memory too, given what its queue has there.
    ///
    /// Each queue may keep a little, so that one long backlog does not send the rest to disk.
    #[inline]
    pub(crate) fn keeps_resident(&self, queue_resident_bytes: usize) -> bool {
        let shared = (self.memory_budget / 8).min(48 << 20);
        let own = (self.memory_budget / 16).min(4 << 20);
        self.entry_bytes < shared
            || (queue_resident_bytes < own && self.entry_bytes < self.memory_budget / 2)
    }

    /// The one place where an entry ends.
    #[inline]
    pub(crate) fn retire(&mut self, entry: Entry, exit: Exit) {
        self.counts.count_exit(exit);
        self.entry_bytes -= entry.footprint();
        self.pager.forget(&entry);
        match exit {
            _ if !entry.is(Flags::DURABLE) => {}
            // Its record stays, so that salvage can report it.
            Exit::Removed(Removal::Damaged) => {}
            Exit::Acked | Exit::AutoAcked => self.journal.ack(entry.id),
            _ => self.journal.remove(entry.id),
        }
    }

    /// A name that starts with `prefix` and has not been used.
    pub(crate) fn invent_name(&mut self, prefix: &str) -> Name {
        let mut name = String::from(prefix);
        name.extend(std::iter::repeat_with(|| self.rng.alphanumeric()).take(INVENTED_NAME_LEN));
        Name::new(&name).expect("prefixes are short")
    }
}
