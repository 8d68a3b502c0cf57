//! Whether publishers must wait, across all virtual hosts.

use std::{
    fmt,
    sync::atomic::{AtomicBool, Ordering},
};

use event_listener::{Event, EventListener};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// The least that memory may pass the budget by, for all publishers' allowances together.
const MIN_OVERDRAFT: usize = 64 << 20;

/// What publishers are blocked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shortage {
    /// Messages have filled the memory budget.
    Memory,
    /// A store is running out of space.
    Disk,
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Memory => "low on memory",
            Self::Disk => "low on disk",
        })
    }
}

/// What one virtual host adds to the pressure.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Load {
    pub(crate) memory: usize,
    pub(crate) short_of_disk: bool,
    /// Its store has so much to write that publishers should pause, without being told.
    pub(crate) store_behind: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Level {
    pub(crate) shortage: Option<Shortage>,
    /// No publish is read at all, whatever is left of its connection's allowance.
    pub(crate) halted: bool,
}

#[derive(Default)]
struct Totals {
    memory: usize,
    hosts_short_of_disk: usize,
    hosts_behind: usize,
    level: Level,
}

pub(crate) struct Pressure {
    budget: usize,
    totals: Mutex<Totals>,
    /// Whether the level is anything but calm, so that a calm broker's publishers take no lock.
    raised: AtomicBool,
    changed: Event,
}

impl Pressure {
    pub(crate) fn new(budget: usize) -> Self {
        Self {
            budget,
            totals: Mutex::default(),
            raised: AtomicBool::new(false),
            changed: Event::new(),
        }
    }

    pub(crate) fn memory(&self) -> usize {
        self.totals.lock().memory
    }

    pub(crate) fn level(&self) -> Level {
        if self.raised.load(Ordering::SeqCst) { self.totals.lock().level } else { Level::default() }
    }

    pub(crate) fn listen(&self) -> EventListener {
        self.changed.listen()
    }

    /// Replaces what a virtual host adds.
    pub(crate) fn update(&self, old: Load, new: Load) {
        let mut totals = self.totals.lock();
        let swap = |total: &mut usize, old: usize, new: usize| *total = *total + new - old;
        swap(&mut totals.memory, old.memory, new.memory);
        swap(&mut totals.hosts_short_of_disk, old.short_of_disk.into(), new.short_of_disk.into());
        swap(&mut totals.hosts_behind, old.store_behind.into(), new.store_behind.into());
        let (before, level) = (totals.level, self.level_of(&totals));
        if level == before {
            return;
        }
        totals.level = level;
        self.raised.store(level != Level::default(), Ordering::SeqCst);
        drop(totals);
        match level.shortage {
            same if same == before.shortage => {}
            Some(shortage) => tracing::warn!("publishers are blocked: {shortage}"),
            None => tracing::info!("publishers are no longer blocked"),
        }
        self.changed.notify(usize::MAX);
    }

    fn level_of(&self, totals: &Totals) -> Level {
        // Publishers resume a little below the budget, so that they do not flap around it.
        let was_short = totals.level.shortage == Some(Shortage::Memory);
        let limit = self.budget - if was_short { self.budget / 16 } else { 0 };
        let memory = (totals.memory >= limit).then_some(Shortage::Memory);
        let ceiling = self.budget.saturating_add(MIN_OVERDRAFT.max(self.budget / 4));
        Level {
            shortage: memory.or((totals.hosts_short_of_disk > 0).then_some(Shortage::Disk)),
            halted: totals.memory >= ceiling || totals.hosts_behind > 0,
        }
    }
}
