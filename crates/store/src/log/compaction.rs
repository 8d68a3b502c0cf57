//! Copies what is left of neighbouring segments into a new one, a little at a time.
//!
//! Items keep their order, so the segments always hold them in order of id.

use std::mem;

use fairlane_core::store::StoreError;

use super::{Log, reserve::Purpose};
use crate::{
    Result,
    catalog::{Catalog, Segment},
    files::{Files, segment_name},
    format::{
        frame::{FILE_HEADER_LEN, MARKS_LEN},
        listing::{Cursor, Listing},
    },
    pack::Pack,
    reader::{FrameReader, read_summary},
};

pub(super) struct Compaction {
    pack: Pack,
    sources: Vec<u64>,
    /// How many of the sources have been copied.
    done: usize,
    /// The summary of the source that is being copied, and how far that has come.
    progress: Option<(Listing, Cursor)>,
}

impl Compaction {
    /// Copies up to about `budget` bytes from the current source.
    fn step(&mut self, files: &Files, catalog: &Catalog, budget: u64) -> Result<()> {
        let number = self.sources[self.done];
        let Some(source) = catalog.sealed.iter().find(|segment| segment.number == number) else {
            (self.progress, self.done) = (None, self.done + 1);
            return Ok(());
        };
        let file = files.open_segment(number)?;
        let (summary, mut cursor) = match self.progress.take() {
            Some(progress) => progress,
            None => (read_summary(&file, source.summary)??, Cursor::default()),
        };
        let mut reader = FrameReader::new(&file)?;
        if source.index.live_bytes() > source.garbage() / 16 {
            reader.wanted_up_to = source.summary.offset;
        }
        let limit = self.pack.writer.end() + budget;
        while let Some(entry) = cursor.next(&summary) {
            if entry.id().is_ok_and(|id| source.index.get(id).is_some()) {
                self.pack.copy(&mut reader, entry)?;
            }
            if self.pack.writer.end() >= limit {
                self.progress = Some((summary, cursor));
                // Syncing as it goes spares the last step a long wait.
                return self.pack.writer.file.sync();
            }
        }
        self.done += 1;
        Ok(())
    }
}

/// The neighbours that are most worth compacting now, if any are.
fn choose(sealed: &[Segment], segment_size: u64, short_of_space: bool) -> &[Segment] {
    let live = |segment: &Segment| segment.index.live_bytes();
    let all_garbage: u64 = sealed.iter().map(Segment::garbage).sum();
    let all_live: u64 = sealed.iter().map(live).sum();
    // A segment that is being drained empties by itself, so copying is for when garbage piles up
    // or next to nothing is left.
    let is_worthwhile = |segment: &Segment| match short_of_space {
        true => segment.garbage() > live(segment) / 4,
        false if all_garbage > all_live + segment_size * 3 / 2 => segment.garbage() > live(segment),
        false => segment.garbage() > 64 * live(segment),
    };
    let sparsest = (0..sealed.len())
        .filter(|&at| !sealed[at].unreadable && is_worthwhile(&sealed[at]))
        .min_by_key(|&at| 1024 * live(&sealed[at]) / sealed[at].garbage());
    let Some(at) = sparsest else { return &[] };
    // Small neighbours come along, or every straggler would end up with a file of its own.
    let mut room = if short_of_space { 0 } else { segment_size / 16 };
    let mut fits = |segment: &&Segment| {
        let fits = !segment.unreadable && live(segment) < room;
        room -= if fits { live(segment) } else { 0 };
        fits
    };
    let before = sealed[..at].iter().rev().take_while(&mut fits).count();
    let after = sealed[at + 1..].iter().take_while(&mut fits).count();
    &sealed[at - before..=at + after]
}

impl Log {
    /// Does a step of compaction if one is called for, and says whether that got anywhere.
    pub(super) fn compact(&mut self, short_of_space: bool) -> Result<bool> {
        let error = match self.advance_compaction(short_of_space) {
            Err(error @ (StoreError::Exhausted(_) | StoreError::Damaged(_))) => error,
            outcome => return outcome,
        };
        if let (StoreError::Damaged(_), Some(compaction)) = (&error, &self.compaction) {
            tracing::error!(%error, "a segment cannot be compacted");
            let number = compaction.sources[compaction.done];
            let source = self.catalog.sealed.iter_mut().find(|segment| segment.number == number);
            source.into_iter().for_each(|segment| segment.unreadable = true);
        }
        self.abandon_compaction().map(|()| false)
    }

    fn advance_compaction(&mut self, short_of_space: bool) -> Result<bool> {
        if self.compaction.is_none() {
            self.start_compaction(short_of_space)?;
        }
        let Some(compaction) = &mut self.compaction else { return Ok(false) };
        // It keeps pace with the writes, however large they are.
        let budget = self.written_since_tidy.max(self.segment_size / 16);
        compaction.step(&self.files, &self.catalog, budget)?;
        if compaction.done == compaction.sources.len() {
            let summary = compaction.pack.seal(&self.files)?;
            let Compaction { pack, sources, .. } = compaction;
            self.catalog.replace(sources, pack.number(), &pack.summary, summary);
            self.compaction = None;
        }
        Ok(true)
    }

    fn start_compaction(&mut self, short_of_space: bool) -> Result<()> {
        let sources = choose(&self.catalog.sealed, self.segment_size, short_of_space);
        if sources.is_empty() {
            return Ok(());
        }
        let share = |source: &Segment| {
            let live = source.index.live_bytes();
            live + live.min(source.summary.len.into())
        };
        let len = FILE_HEADER_LEN + MARKS_LEN + sources.iter().map(share).sum::<u64>();
        let sources = sources.iter().map(|source| source.number).collect();
        let number = self.take_number();
        let pack = self.reserve.draw(Purpose::Compaction, || Pack::create(&self.files, number))?;
        let compaction = Compaction { pack, sources, done: 0, progress: None };
        let file = &self.compaction.insert(compaction).pack.writer.file;
        self.reserve.draw(Purpose::Compaction, || file.allocate(FILE_HEADER_LEN, len))
    }

    pub(super) fn abandon_compaction(&mut self) -> Result<()> {
        let number = mem::take(&mut self.compaction).map(|compaction| compaction.pack.number());
        number.map_or(Ok(()), |number| self.files.remove(&segment_name(number)))
    }
}
