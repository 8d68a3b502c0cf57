//! What a journal holds, in memory. Writing a record and replaying it change it in the same way.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    mem,
};

use fairlane_core::{encoding::Reader, store::History};

use crate::{
    format::{
        Decoded, Malformed,
        checkpoint::Checkpoint,
        frame::{FILE_HEADER_LEN, HEADER_LEN, Kind, Place},
        head::{self, Run},
        listing::{Entry, Listing},
    },
    index::Index,
};

#[derive(Default)]
pub(crate) struct Segment {
    pub(crate) number: u64,
    pub(crate) index: Index,
    /// Where its summary is, once it is sealed.
    pub(crate) summary: Place,
    /// Whether compaction has found that it cannot be read.
    pub(crate) unreadable: bool,
    /// The highest id in it or before it.
    last_id: u64,
}

impl Segment {
    /// The bytes of a sealed segment that compacting it would free.
    pub(crate) fn garbage(&self) -> u64 {
        let kept = FILE_HEADER_LEN + self.index.live_bytes() + HEADER_LEN as u64;
        self.summary.offset.saturating_sub(kept)
    }
}

#[derive(Default)]
pub(crate) struct Catalog {
    /// In order of their ids.
    pub(crate) sealed: Vec<Segment>,
    pub(crate) active: Segment,
    /// The items of the active segment.
    pub(crate) listing: Listing,
    /// Segments that only the checkpoint on disk still needs.
    pub(crate) obsolete: Vec<u64>,
    pub(crate) histories: BTreeMap<u64, History>,
    pub(crate) highest_id: u64,
    pub(crate) redelivered_up_to: u64,
    definitions: BTreeSet<u64>,
}

impl Catalog {
    pub(crate) fn apply(&mut self, entry: Entry<'_>) -> Decoded<()> {
        match entry.kind {
            Kind::Definition | Kind::Message => {
                self.index(entry)?;
                self.listing.push(entry);
            }
            Kind::Update => {
                let (id, history) = head::update(&mut Reader::new(entry.head))?;
                if self.contains(id) {
                    self.histories.insert(id, history);
                }
            }
            Kind::Remove => head::for_each_run(entry.head, |ids| self.remove(&ids))?,
            Kind::Synced => {}
            Kind::Summary | Kind::Checkpoint => return Err(Malformed),
        }
        Ok(())
    }

    /// Adds an item to the active segment's index.
    #[inline]
    pub(crate) fn index(&mut self, entry: Entry<'_>) -> Decoded<()> {
        let id = entry.id().ok().filter(|id| *id > self.active.last_id).ok_or(Malformed)?;
        self.active.index.push(id, entry.place);
        self.active.last_id = id;
        self.highest_id = self.highest_id.max(id);
        if entry.kind == Kind::Definition {
            self.definitions.insert(id);
        }
        Ok(())
    }

    /// Seals the active segment, and starts segment `next`.
    pub(crate) fn seal(&mut self, summary: Place, next: u64) {
        let next = Segment { number: next, last_id: self.active.last_id, ..Segment::default() };
        self.sealed.push(Segment { summary, ..mem::replace(&mut self.active, next) });
        self.listing.clear();
    }

    fn position(&self, id: u64) -> usize {
        self.sealed.partition_point(|segment| segment.last_id < id)
    }

    /// The segment that holds an item, and its place there.
    pub(crate) fn find(&self, id: u64) -> Option<(u64, Place)> {
        let segment = self.sealed.get(self.position(id)).unwrap_or(&self.active);
        Some((segment.number, segment.index.get(id)?))
    }

    pub(crate) fn contains(&self, id: u64) -> bool {
        self.find(id).is_some()
    }

    pub(crate) fn is_definition(&self, id: u64) -> bool {
        self.definitions.contains(&id)
    }

    pub(crate) fn remove(&mut self, ids: &Run) {
        let first = self.position(*ids.start());
        for segment in self.sealed[first..].iter_mut().chain([&mut self.active]) {
            segment.index.remove(ids);
            if segment.last_id >= *ids.end() {
                break;
            }
        }
        while let Some((&id, _)) = self.histories.range(ids.clone()).next() {
            self.histories.remove(&id);
        }
        while let Some(&id) = self.definitions.range(ids.clone()).next() {
            self.definitions.remove(&id);
        }
    }

    /// The summary that the active segment would be sealed with.
    pub(crate) fn active_summary(&self) -> Listing {
        let mut summary = Listing::default();
        let live = self.listing.items().filter(|(id, _)| self.active.index.get(*id).is_some());
        live.for_each(|(_, entry)| summary.push(entry));
        summary
    }

    /// Makes obsolete the sealed segments that `is_done` picks.
    pub(crate) fn retire(&mut self, is_done: impl Fn(&Segment) -> bool) {
        let done = self.sealed.extract_if(.., |segment| is_done(segment));
        self.obsolete.extend(done.map(|segment| segment.number));
    }

    /// Puts segment `number` in the place of the neighbours whose items were copied to it.
    pub(crate) fn replace(
        &mut self,
        sources: &[u64],
        number: u64,
        items: &Listing,
        summary: Place,
    ) {
        let mut segment = Segment { number, summary, ..Segment::default() };
        for (id, entry) in items.items() {
            segment.index.push(id, entry.place);
            segment.last_id = id;
            if !self.contains(id) {
                segment.index.remove(&(id..=id));
            }
        }
        self.retire(|segment| sources.contains(&segment.number));
        self.sealed.insert(self.position(segment.last_id), segment);
    }

    /// The checkpoint of a journal whose active segment is synced up to `active_len`.
    pub(crate) fn checkpoint(&self, active_len: u64) -> Checkpoint<'_> {
        let mut removed = Vec::new();
        let segments = self.sealed.iter().chain([&self.active]);
        head::put_runs(&mut removed, segments.flat_map(|segment| segment.index.removed()));
        Checkpoint {
            closed: false,
            highest_id: self.highest_id,
            redelivered_up_to: self.redelivered_up_to,
            active: self.active.number,
            active_len,
            sealed: self.sealed.iter().map(|segment| (segment.number, segment.summary)).collect(),
            removed,
            histories: Cow::Borrowed(&self.histories),
        }
    }
}
