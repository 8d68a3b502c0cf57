//! Entries that wait for their time, in a radix heap.
//!
//! An entry is filed under the highest hexadecimal digit in which its time differs from `floor`,
//! and is filed again, more finely, when its bucket comes first. All access is sequential, so the
//! cost per entry depends on the span of the delays and not on their number.

use std::collections::{BTreeMap, VecDeque};

use crate::{Time, engine::entry::Entry};

struct Bucket {
    earliest: Time,
    entries: VecDeque<(Time, Entry)>,
}

#[derive(Default)]
pub(crate) struct Delayed {
    /// By digit place and then digit, which is also the order of their times.
    buckets: BTreeMap<(u8, u8), Bucket>,
    /// The ordinal of the latest time that has come due. Nothing earlier is ever added.
    floor: u64,
    len: usize,
}

impl Delayed {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn next_due(&self) -> Option<Time> {
        self.buckets.first_key_value().map(|(_, bucket)| bucket.earliest)
    }

    /// `due` must not be in the past.
    pub(crate) fn push(&mut self, due: Time, entry: Entry) {
        self.len += 1;
        self.file(due, entry);
    }

    /// The earliest entry if it is due. Equal times come out in the order that they went in.
    #[inline]
    pub(crate) fn pop_due(&mut self, now: Time) -> Option<Entry> {
        loop {
            let mut first =
                self.buckets.first_entry().filter(|first| first.get().earliest <= now)?;
            if first.key().0 > 0 && first.get().entries.len() > 1 {
                let Bucket { earliest, entries } = first.remove();
                self.floor = earliest.ordinal();
                entries.into_iter().for_each(|(due, entry)| self.file(due, entry));
                continue;
            }
            let (_, entry) = first.get_mut().entries.pop_front()?;
            if first.get().entries.is_empty() {
                first.remove();
            }
            self.len -= 1;
            return Some(entry);
        }
    }

    /// Any one entry, due or not.
    pub(crate) fn pop_any(&mut self) -> Option<Entry> {
        let mut last = self.buckets.last_entry()?;
        let bucket = last.get_mut();
        let (_, entry) = bucket.entries.pop_back()?;
        // A larger bucket is filed again before anything leaves it, so its time may stay early.
        match bucket.entries.len() {
            0 => drop(last.remove()),
            1 => bucket.earliest = bucket.entries[0].0,
            _ => {}
        }
        self.len -= 1;
        Some(entry)
    }

    fn file(&mut self, due: Time, entry: Entry) {
        let place = (due.ordinal() ^ self.floor).checked_ilog2().unwrap_or(0) / 4;
        let digit = (due.ordinal() >> (4 * place)) & 0xf;
        let empty = || Bucket { earliest: due, entries: VecDeque::new() };
        let bucket = self.buckets.entry((place as u8, digit as u8)).or_insert_with(empty);
        bucket.earliest = bucket.earliest.min(due);
        bucket.entries.push_back((due, entry));
    }

    /// The entries with their times, roughly earliest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &(Time, Entry)> {
        self.buckets.values().flat_map(|bucket| &bucket.entries)
    }

    pub(crate) fn take_all(&mut self) -> impl Iterator<Item = Entry> + use<> {
        let buckets = std::mem::take(self).buckets.into_values();
        buckets.flat_map(|bucket| bucket.entries).map(|(_, entry)| entry)
    }
}
