//! Going through a backlog a piece at a time while it changes, for an operator.

use super::{Backlog, Order, fifo::Fifo};
use crate::{
    Time,
    engine::entry::{Entry, Position},
};

/// The most keys that are looked at for a queue's oldest message.
const SAMPLED_KEYS: usize = 1024;

/// Where an entry is, in an order that no other entry's coming or going disturbs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// Its priority or its key's lane.
    line: usize,
    position: Position,
}

impl Place {
    pub(crate) fn first() -> Self {
        Self { line: 0, position: (Time::ZERO - std::time::Duration::MAX, Default::default()) }
    }
}

impl Backlog {
    fn lines_from(&self, first: usize) -> Box<dyn Iterator<Item = (usize, &Fifo)> + '_> {
        match &self.order {
            Order::FirstIn(fifo) => Box::new([(0, fifo)].into_iter().skip(first)),
            Order::ByPriority(levels) => Box::new(levels.levels().iter().enumerate().skip(first)),
            Order::ByKey(keys) => Box::new(keys.lanes_from(first)),
        }
    }

    /// The entries from `start` on, leaving out those that came after `newest`.
    pub(crate) fn walk(
        &self,
        start: Place,
        newest: Position,
    ) -> impl Iterator<Item = (Place, &Entry)> {
        self.lines_from(start.line).flat_map(move |(line, fifo)| {
            let from = if line == start.line { start } else { Place::first() };
            let entries = fifo.iter_from(from.position);
            let entries = entries.take_while(move |entry| entry.position() <= newest);
            entries.map(move |entry| (Place { line, position: entry.position() }, entry))
        })
    }

    /// Takes out the entry at `place`, if it is still there.
    pub(crate) fn remove(&mut self, Place { line, position }: Place) -> Option<Entry> {
        let entry = match &mut self.order {
            Order::FirstIn(fifo) => fifo.remove(position),
            Order::ByPriority(priorities) => priorities.remove(line, position),
            Order::ByKey(keys) => keys.remove(line, position),
        };
        self.taken(entry)
    }

    /// When the entry that has waited longest became ready, and what it cost to find out.
    pub(crate) fn earliest(&self) -> (Option<Time>, usize) {
        let oldest = self.oldest().map(|entry| entry.ready_at);
        if self.len == 0 || matches!(self.order, Order::FirstIn(_)) {
            return (oldest, 0);
        }
        let heads = self.lines_from(0).take(SAMPLED_KEYS).map(|(_, line)| line.front());
        heads.fold((oldest, 0), |(earliest, cost), head| {
            (earliest.into_iter().chain(head.map(|entry| entry.ready_at)).min(), cost + 1)
        })
    }

    /// The key of `entry` and about how many messages wait for it, if it is at its concurrency.
    pub(crate) fn blockage(&self, entry: &Entry) -> Option<(&[u8], u32)> {
        if let Order::ByKey(keys) = &self.order { keys.blockage(entry.lane) } else { None }
    }
}
