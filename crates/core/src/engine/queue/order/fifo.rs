//! First in, first out, with requeued entries back in their old places.

use std::{collections::VecDeque, mem};

use crate::engine::entry::{Entry, Position};

/// Chunks make memory follow the backlog both ways, and keep an insertion short. Larger ones leave
/// more of an allocator's pages unused.
const CHUNK: usize = 64;
/// Entries that return to the front of a longer chunk start a new one, and so shift nothing.
const SHORT_CHUNK: usize = 16;

/// Entries sorted by position. `head` is empty only if `rest` is, and no chunk in `rest` is.
#[derive(Default)]
pub(super) struct Fifo {
    head: VecDeque<Entry>,
    rest: VecDeque<VecDeque<Entry>>,
}

impl Fifo {
    /// With room for just one entry, which is all that most keys ever have.
    pub(super) fn for_one() -> Self {
        Self { head: VecDeque::with_capacity(1), rest: VecDeque::new() }
    }

    #[inline]
    pub(super) fn front(&self) -> Option<&Entry> {
        self.head.front()
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Entry> {
        let entry = self.head.pop_front();
        if self.head.is_empty()
            && let Some(next) = self.rest.pop_front()
        {
            self.head = next;
        }
        entry
    }

    #[inline]
    pub(super) fn push(&mut self, entry: Entry) {
        let tail = self.rest.back_mut().unwrap_or(&mut self.head);
        if tail.len() < CHUNK && tail.back().is_none_or(|last| last.position() < entry.position()) {
            tail.push_back(entry);
        } else {
            self.insert(entry);
        }
    }

    fn insert(&mut self, entry: Entry) {
        let precedes = |other: &Entry| other.position() < entry.position();
        let starts_earlier = |chunk: &VecDeque<Entry>| chunk.front().is_some_and(precedes);
        if self.head.len() > SHORT_CHUNK && !starts_earlier(&self.head) {
            self.rest.push_front(mem::take(&mut self.head));
        }
        let next = match self.rest.front().is_some_and(starts_earlier) {
            true => self.rest.partition_point(starts_earlier),
            false => 0,
        };
        let chunk = if next == 0 { &mut self.head } else { &mut self.rest[next - 1] };
        let index = match chunk.back().is_none_or(precedes) {
            true => chunk.len(),
            false => chunk.partition_point(precedes),
        };
        if chunk.len() < CHUNK {
            chunk.insert(index, entry);
        } else if index == chunk.len() {
            let mut fresh = VecDeque::with_capacity(CHUNK);
            fresh.push_back(entry);
            self.rest.insert(next, fresh);
        } else {
            let upper = chunk.split_off(CHUNK / 2);
            self.rest.insert(next, upper);
            self.insert(entry);
        }
    }

    /// The entries from `start` on.
    pub(super) fn iter_from(&self, start: Position) -> impl Iterator<Item = &Entry> {
        let (chunk, index) = self.locate(start);
        let first = if chunk == 0 { &self.head } else { &self.rest[chunk - 1] };
        first.range(index..).chain(self.rest.range(chunk..).flatten())
    }

    pub(super) fn remove(&mut self, position: Position) -> Option<Entry> {
        let (number, index) = self.locate(position);
        let chunk = if number == 0 { &mut self.head } else { &mut self.rest[number - 1] };
        chunk.get(index).filter(|entry| entry.position() == position)?;
        let entry = chunk.remove(index);
        match number {
            _ if !chunk.is_empty() => {}
            0 => self.head = self.rest.pop_front().unwrap_or_default(),
            _ => drop(self.rest.remove(number - 1)),
        }
        entry
    }

    /// The chunk, counting the head as 0, and the index in it at which `position` is or would be.
    fn locate(&self, position: Position) -> (usize, usize) {
        let number = self.rest.partition_point(|chunk| chunk[0].position() <= position);
        let chunk = if number == 0 { &self.head } else { &self.rest[number - 1] };
        (number, chunk.partition_point(|entry| entry.position() < position))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.head.iter().chain(self.rest.iter().flatten())
    }
}
