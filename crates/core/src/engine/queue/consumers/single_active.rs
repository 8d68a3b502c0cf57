//! Which consumer of a single-active-consumer queue is the active one.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::policy::{ConsumerId, ConsumerMap};

/// Highest priority first, and then the first to have joined.
type Rank = (Reverse<i64>, u64);

pub(super) struct SingleActive {
    /// On a quorum queue a higher priority takes over, once the active one has settled everything.
    preempts: bool,
    active: Option<ConsumerId>,
    line: BTreeMap<Rank, ConsumerId>,
    ranks: ConsumerMap<Rank>,
    joined: u64,
}

impl SingleActive {
    pub(super) fn new(preempts: bool) -> Self {
        Self {
            preempts,
            active: None,
            line: BTreeMap::new(),
            ranks: ConsumerMap::default(),
            joined: 0,
        }
    }

    pub(super) fn join(&mut self, id: ConsumerId, priority: i64) {
        self.joined += 1;
        self.ranks.insert(id, (Reverse(priority), self.joined));
        self.line.insert((Reverse(priority), self.joined), id);
    }

    pub(super) fn leave(&mut self, id: ConsumerId) {
        self.ranks.remove(id).map(|rank| self.line.remove(&rank));
        self.active.take_if(|active| *active == id);
    }

    /// Returns who was active, and who may get messages now: nobody, during a handover.
    pub(super) fn elect(
        &mut self,
        is_idle: impl Fn(ConsumerId) -> bool,
    ) -> (Option<ConsumerId>, Option<ConsumerId>) {
        let (before, best) = (self.active, self.line.values().next().copied());
        match before {
            Some(_) if !self.preempts || before == best => return (before, before),
            Some(active) if !is_idle(active) => return (before, None),
            _ => self.active = best,
        }
        (before, best)
    }
}
