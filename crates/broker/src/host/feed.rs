//! When a store gets its next round of work.
//!
//! One round runs at a time. Whatever the engine produces meanwhile makes up the next, and that is
//! all there is to grouping syncs across queues and connections.

use std::time::Duration;

use fairlane_core::{
    Time,
    engine::{Engine, StoreWork},
};

use super::errands::Errands;

/// The longest that records stay unsynced when nobody waits for them.
const LAZY_SYNC: Duration = Duration::from_millis(500);
/// How often a store that is short of something is tried again.
const RETRY: Duration = Duration::from_millis(100);

pub(super) struct Round {
    pub(super) work: StoreWork,
    pub(super) sync: bool,
    pub(super) errands: Errands,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) synced: bool,
    /// A write has had to wait, and the store keeps it in memory.
    pub(super) write_stalled: bool,
    pub(super) load_stalled: bool,
    pub(super) low_on_space: bool,
    pub(super) more_upkeep: bool,
}

#[derive(Default)]
pub(super) struct Feed {
    pub(super) running: bool,
    /// When what has been appended is to be synced.
    sync_at: Option<Time>,
    /// When a round is due even without work.
    upkeep_at: Option<Time>,
    /// No round starts before the upkeep, because the last one could not get on.
    resting: bool,
    /// The bytes that the store has been given and may not have written.
    unwritten: usize,
    pub(super) short_of_disk: bool,
    pub(super) errands: Errands,
}

impl Feed {
    /// The memory of the writes that are waiting for space.
    pub(super) fn stalled_bytes(&self) -> usize {
        if self.short_of_disk { self.unwritten } else { 0 }
    }

    pub(super) fn next_deadline(&self) -> Option<Time> {
        let sync_at = self.sync_at.filter(|_| !self.resting);
        sync_at.into_iter().chain(self.upkeep_at).min().filter(|_| !self.running)
    }

    pub(super) fn start(&mut self, engine: &mut Engine, now: Time) -> Option<Round> {
        let is_due = self.next_deadline().is_some_and(|deadline| deadline <= now);
        let has_work = engine.has_store_work() || !self.errands.is_empty();
        if self.running || !(is_due || (has_work && !self.resting)) {
            return None;
        }
        self.running = true;
        self.unwritten += engine.unwritten_bytes();
        let work = engine.take_store_work();
        let errands = std::mem::take(&mut self.errands);
        if work.awaited || errands.await_sync() {
            self.sync_at = Some(now);
        } else if !work.records.is_empty() {
            self.sync_at.get_or_insert(now + LAZY_SYNC);
        }
        Some(Round { work, sync: self.sync_at.is_some_and(|at| at <= now), errands })
    }

    pub(super) fn finish(&mut self, outcome: &Outcome, now: Time) {
        let Outcome { synced, write_stalled, load_stalled, low_on_space, more_upkeep } = *outcome;
        self.running = false;
        // Only a sync proves that a store which was out of space has caught up.
        let still_stalled = write_stalled || (self.short_of_disk && !synced);
        self.short_of_disk = still_stalled || low_on_space;
        self.resting = load_stalled;
        if synced {
            self.sync_at = None;
        }
        if self.short_of_disk {
            let retry = now + RETRY;
            self.sync_at =
                Some(self.sync_at.filter(|at| *at > now).map_or(retry, |at| at.min(retry)));
        }
        if !still_stalled {
            self.unwritten = 0;
        }
        self.upkeep_at = if load_stalled { Some(now + RETRY) } else { more_upkeep.then_some(now) };
    }
}
