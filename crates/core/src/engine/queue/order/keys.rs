//! Keys take turns, and each may have only so many messages in progress.

use std::{
    collections::{BTreeSet, VecDeque},
    hash::BuildHasher,
};

use bytes::Bytes;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use slab::Slab;

use super::fifo::Fifo;
use crate::engine::{
    entry::{Entry, Position},
    line::{Line, Ticket},
};

/// The messages of one key. It exists only while the queue holds one of them.
struct Lane {
    key: Option<Bytes>,
    hash: u32,
    ready: Fifo,
    /// Entries of this key in any state.
    members: u32,
    /// Entries that are unacked or waiting to be retried.
    in_progress: u32,
    /// Its place in line, while it could deliver.
    turn: Option<Ticket>,
}

impl Lane {
    /// The memory that it takes even while its messages are paged out.
    fn footprint(&self) -> usize {
        size_of::<Self>() + self.key.as_ref().map_or(0, Bytes::len)
    }
}

pub(super) struct Keys {
    lanes: Slab<Lane>,
    /// Each lane's hash and number, so that growing need not visit the lanes.
    by_key: HashTable<(u32, u32)>,
    hasher: RandomState,
    /// The lanes that could deliver now.
    turns: Line<u32>,
    concurrency: u32,
    /// Each lane's first entry, kept only for a queue that expires or drops its oldest.
    heads: Option<BTreeSet<(Position, u32)>>,
}

impl Keys {
    pub(super) fn new(concurrency: Option<u32>, tracks_oldest: bool) -> Self {
        Self {
            lanes: Slab::new(),
            by_key: HashTable::new(),
            hasher: RandomState::default(),
            turns: Line::default(),
            concurrency: concurrency.unwrap_or(u32::MAX),
            heads: tracks_oldest.then(BTreeSet::new),
        }
    }

    /// Counts a new entry of `key`, and returns its lane. A new lane adds to `memory`.
    pub(super) fn admit(&mut self, key: Option<Bytes>, memory: &mut usize) -> u32 {
        let Self { lanes, by_key, .. } = self;
        let hash = self.hasher.hash_one(&key) as u32;
        let known = by_key
            .find(widen(hash), |&(other, lane)| other == hash && lanes[lane as usize].key == key);
        let lane = known.map(|&(_, lane)| lane).unwrap_or_else(|| {
            let ready = Fifo::for_one();
            let lane = Lane { key, hash, ready, members: 0, in_progress: 0, turn: None };
            *memory += lane.footprint();
            let lane = u32::try_from(lanes.insert(lane)).expect("memory runs out first");
            by_key.insert_unique(widen(hash), (hash, lane), |&(hash, _)| widen(hash));
            lane
        });
        lanes[lane as usize].members += 1;
        lane
    }

    /// Undoes [`admit`](Self::admit).
    pub(super) fn forget(&mut self, lane: u32, memory: &mut usize) {
        let Lane { members, hash, .. } = &mut self.lanes[lane as usize];
        *members -= 1;
        if *members > 0 {
            return;
        }
        if let Ok(found) = self.by_key.find_entry(widen(*hash), |&(_, other)| other == lane) {
            found.remove();
        }
        *memory -= self.lanes.remove(lane as usize).footprint();
        if self.lanes.is_empty() && self.lanes.capacity() > 1024 {
            (self.lanes, self.by_key, self.turns) = Default::default();
        }
    }

    pub(super) fn footprint(&self) -> usize {
        self.lanes.iter().map(|(_, lane)| lane.footprint()).sum()
    }

    pub(super) fn start(&mut self, lane: u32) {
        self.change(lane, |lane| lane.in_progress += 1);
    }

    pub(super) fn stop(&mut self, lane: u32) {
        self.change(lane, |lane| lane.in_progress -= 1);
    }

    pub(super) fn push(&mut self, entry: Entry) {
        self.change(entry.lane, |lane| lane.ready.push(entry));
    }

    pub(super) fn front(&self) -> Option<&Entry> {
        self.lanes[self.turns.front()? as usize].ready.front()
    }

    pub(super) fn pop(&mut self) -> Option<Entry> {
        let next = self.turns.pop_front()?;
        self.change(next, |lane| {
            lane.turn = None;
            lane.ready.pop()
        })
    }

    /// The entry that has waited longest, even if its key is blocked.
    pub(super) fn oldest(&self) -> Option<&Entry> {
        let Some(heads) = &self.heads else { return self.front() };
        self.lanes[heads.first()?.1 as usize].ready.front()
    }

    pub(super) fn pop_oldest(&mut self) -> Option<Entry> {
        let lane = self.oldest()?.lane;
        self.change(lane, |lane| lane.ready.pop())
    }

    /// Takes out every ready entry, blocked or not.
    pub(super) fn take_all(&mut self) -> impl Iterator<Item = Fifo> + use<> {
        self.turns = Line::default();
        self.heads.iter_mut().for_each(BTreeSet::clear);
        let lanes = self.lanes.iter_mut().map(|(_, lane)| {
            lane.turn = None;
            std::mem::take(&mut lane.ready)
        });
        lanes.collect::<Vec<_>>().into_iter()
    }

    /// The entries of the unblocked keys, in the order of their turns.
    pub(super) fn upcoming(&self) -> impl Iterator<Item = &Entry> {
        let mut first_round = self.turns.iter().map(|lane| self.lanes[lane as usize].ready.iter());
        let mut later_rounds = VecDeque::new();
        std::iter::from_fn(move || {
            loop {
                let mut lane = first_round.next().or_else(|| later_rounds.pop_front())?;
                if let Some(entry) = lane.next() {
                    later_rounds.push_back(lane);
                    return Some(entry);
                }
            }
        })
    }

    /// Each key that has messages ready but is at its concurrency, with those messages.
    pub(super) fn blocked(&self) -> impl Iterator<Item = (&[u8], impl Iterator<Item = &Entry>)> {
        let lanes = self.lanes.iter().map(|(_, lane)| lane);
        let blocked = lanes.filter(|lane| lane.turn.is_none() && lane.ready.front().is_some());
        blocked.map(|lane| (lane.key.as_deref().unwrap_or_default(), lane.ready.iter()))
    }

    /// The key of `lane` and about how many of its messages wait, if it is at its concurrency.
    pub(super) fn blockage(&self, lane: u32) -> Option<(&[u8], u32)> {
        let Lane { key, ready, members, in_progress, turn, .. } = &self.lanes[lane as usize];
        ready.front().filter(|_| turn.is_none())?;
        Some((key.as_deref()?, members - in_progress))
    }

    /// The lanes from number `first` on.
    pub(super) fn lanes_from(&self, first: usize) -> impl Iterator<Item = (usize, &Fifo)> {
        let numbers = first..self.lanes.capacity();
        numbers.filter_map(|number| Some((number, &self.lanes.get(number)?.ready)))
    }

    pub(super) fn remove(&mut self, lane: usize, position: Position) -> Option<Entry> {
        self.lanes.get(lane)?;
        self.change(lane as u32, |lane| lane.ready.remove(position))
    }

    /// Changes a lane, and then brings `turns` and `heads` up to date.
    fn change<T>(&mut self, index: u32, change: impl FnOnce(&mut Lane) -> T) -> T {
        let lane = &mut self.lanes[index as usize];
        let old_head = lane.ready.front().map(Entry::position);
        let result = change(lane);
        let head = lane.ready.front().map(Entry::position);
        if let Some(heads) = self.heads.as_mut().filter(|_| head != old_head) {
            old_head.map(|position| heads.remove(&(position, index)));
            heads.extend(head.map(|position| (position, index)));
        }
        // Messages without a key have no order to keep, so the concurrency does not bind them.
        let eligible =
            head.is_some() && (lane.in_progress < self.concurrency || lane.key.is_none());
        if eligible {
            lane.turn.get_or_insert_with(|| self.turns.join(index));
        } else if let Some(turn) = lane.turn.take() {
            self.turns.leave(turn);
        }
        result
    }
}

/// The table uses both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
