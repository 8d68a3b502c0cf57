//! The segment that is being written.

use fairlane_core::store::{Record, StoreError};

use super::reserve::{Purpose, Reserve};
use crate::{
    Result,
    files::{Files, had_room},
    format::{
        frame::{Kind, MARKS_LEN, Place},
        head,
        listing::Listing,
    },
    writer::FrameWriter,
};

pub(super) struct Active {
    pub(super) writer: FrameWriter,
    segment_size: u64,
    /// The length of the file.
    allocated: u64,
    /// Up to here the file's blocks have been written at least once.
    warmed: u64,
    synced_len: u64,
    has_unsynced_groups: bool,
    /// How much the last sync had to write.
    last_sync_len: Option<u64>,
}

impl Active {
    /// Goes on with a file that ends where `writer` does, and is synced.
    pub(super) fn new(writer: FrameWriter, segment_size: u64) -> Self {
        let end = writer.end();
        Self {
            writer,
            segment_size,
            allocated: end,
            warmed: end,
            synced_len: end,
            has_unsynced_groups: false,
            last_sync_len: None,
        }
    }

    /// Makes an empty segment that is durable, name and all.
    pub(super) fn create(files: &Files, number: u64, segment_size: u64) -> Result<Self> {
        let writer = FrameWriter::create_segment(files, number)?;
        writer.file.sync()?;
        files.sync()?;
        Ok(Self::new(writer, segment_size))
    }

    pub(super) fn end(&self) -> u64 {
        self.writer.end()
    }

    pub(super) fn synced_len(&self) -> u64 {
        self.synced_len
    }

    /// Allocates the file up to `len`, so that writing there cannot run out of space.
    pub(super) fn make_room(&mut self, len: u64, reserve: &mut Reserve) -> Result<()> {
        let (file, needed) = (&self.writer.file, len + MARKS_LEN);
        if needed <= self.allocated {
            return Ok(());
        }
        let ample = needed + self.segment_size / 8;
        if reserve.refill()? && had_room(file.allocate(self.allocated, ample))? {
            self.allocated = ample;
        } else {
            reserve.draw(Purpose::Group, || file.allocate(self.allocated, needed))?;
            self.allocated = needed;
        }
        Ok(())
    }

    pub(super) fn write_group(&mut self, group: &Listing, records: &[Record]) -> Result<()> {
        let start = self.end();
        let mut frames = group.iter().zip(records).zip((0..records.len()).rev());
        let written = frames
            .try_for_each(|((entry, record), left)| {
                self.writer.put(entry, head::body(record), left == 0)
            })
            .and_then(|()| self.writer.flush());
        if let Err(StoreError::Exhausted(_)) = written {
            // File systems that never overwrite can run out in spite of the allocation. What got
            // through must not mix with the next attempt.
            self.writer.rewind(start);
            self.trim()?;
            self.writer.file.sync()?;
        }
        self.has_unsynced_groups |= self.end() > start;
        written
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        if self.has_unsynced_groups {
            self.writer.file.sync()?;
            self.last_sync_len = Some(self.end() - self.synced_len);
            (self.synced_len, self.has_unsynced_groups) = (self.end(), false);
            // The mark only helps to tell damage from a torn tail, so it is not worth a sync.
            had_room(self.writer.write_alone(Kind::Synced, &[]).map(drop))?;
        }
        Ok(())
    }

    /// While syncs are small, writes zeros ahead of them.
    ///
    /// The first write to an allocated block changes the file's metadata, which its sync must then
    /// write as well. Large syncs hardly notice that, and would notice writing everything twice.
    pub(super) fn warm(&mut self) -> Result<()> {
        let stretch = self.segment_size / 64;
        let syncs_are_small = self.last_sync_len.take().is_some_and(|len| len < stretch / 8);
        let from = self.warmed.max(self.end());
        let to = self.allocated.min(from + stretch);
        if syncs_are_small && from < self.end() + stretch / 8 && from < to {
            had_room(self.writer.file.write(from, &vec![0; (to - from) as usize]))?;
            self.warmed = to;
        }
        Ok(())
    }

    /// Ends a synced segment with `summary`. Should the segment stay active after all, the next
    /// group overwrites it.
    pub(super) fn write_summary(&mut self, summary: &Listing) -> Result<Place> {
        let place = self.writer.write_alone(Kind::Summary, summary.as_bytes())?;
        self.trim()?;
        self.writer.rewind(place.offset);
        self.writer.file.sync().map(|()| place)
    }

    /// Gives back the space that was allocated ahead.
    pub(super) fn trim(&mut self) -> Result<()> {
        (self.allocated, self.warmed) = (self.end(), self.end());
        self.writer.file.truncate(self.end())
    }
}
