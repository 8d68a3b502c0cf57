//! Higher priorities first.

use super::fifo::Fifo;
use crate::engine::entry::{Entry, Position};

/// A quorum queue serves this many high-priority messages before an older normal one.
const HIGH_PER_NORMAL: u8 = 2;

pub(super) struct Priorities {
    /// Indexed by priority, and only as long as the highest that has been seen.
    levels: Vec<Fifo>,
    /// The highest level that holds anything, or 0.
    top: usize,
    /// On a quorum queue: the high-priority messages served since the last normal one.
    streak: Option<u8>,
}

impl Priorities {
    pub(super) fn strict() -> Self {
        Self { levels: vec![Fifo::default()], top: 0, streak: None }
    }

    pub(super) fn interleaved() -> Self {
        Self { streak: Some(0), ..Self::strict() }
    }

    fn next_level(&self) -> usize {
        let normal_is_owed = self.streak.is_some_and(|streak| streak >= HIGH_PER_NORMAL);
        let position = |level: usize| self.levels[level].front().map(Entry::position);
        let normal_is_older = || position(0).is_some() && position(0) < position(self.top);
        if normal_is_owed && normal_is_older() { 0 } else { self.top }
    }

    pub(super) fn front(&self) -> Option<&Entry> {
        self.levels[self.next_level()].front()
    }

    pub(super) fn pop(&mut self) -> Option<Entry> {
        let level = self.next_level();
        let entry = self.levels[level].pop()?;
        if let Some(streak) = &mut self.streak {
            *streak = if level == 0 { 0 } else { streak.saturating_add(1) };
        }
        self.lower_top();
        Some(entry)
    }

    pub(super) fn remove(&mut self, level: usize, position: Position) -> Option<Entry> {
        let entry = self.levels.get_mut(level)?.remove(position);
        self.lower_top();
        entry
    }

    fn lower_top(&mut self) {
        while self.top > 0 && self.levels[self.top].front().is_none() {
            self.top -= 1;
        }
    }

    pub(super) fn levels(&self) -> &[Fifo] {
        &self.levels
    }

    pub(super) fn push(&mut self, entry: Entry) {
        let level = usize::from(entry.priority);
        if level >= self.levels.len() {
            self.levels.resize_with(level + 1, Fifo::default);
        }
        self.levels[level].push(entry);
        self.top = self.top.max(level);
    }

    pub(super) fn take_all(&mut self) -> impl Iterator<Item = Fifo> + use<> {
        self.top = 0;
        std::mem::replace(&mut self.levels, vec![Fifo::default()]).into_iter()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry> {
        let next = self.next_level();
        let others = self.levels.iter().enumerate().rev().filter(move |(level, _)| *level != next);
        self.levels[next].iter().chain(others.flat_map(|(_, level)| level.iter()))
    }
}
