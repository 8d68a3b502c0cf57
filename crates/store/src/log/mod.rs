//! The open journal of one virtual host.

mod active;
mod compaction;
mod load;
mod recovery;
mod reserve;
mod upkeep;
mod waiting;

use std::{io, mem};

use fairlane_core::store::{Record, StoreError};

use self::{
    active::Active,
    compaction::Compaction,
    reserve::{Purpose, Reserve},
    waiting::Waiting,
};
use crate::{
    Result,
    catalog::Catalog,
    files::{Files, NamedFile, failed, had_room, segment_name},
    format::{
        head,
        listing::{Entry, Listing},
    },
    writer::write_checkpoint,
};

pub(crate) struct Log {
    files: Files,
    segment_size: u64,
    catalog: Catalog,
    active: Active,
    reserve: Reserve,
    waiting: Waiting,
    compaction: Option<Compaction>,
    /// The sealed segment that was read last.
    last_read: Option<NamedFile>,
    next_number: u64,
    checkpoint_len: u64,
    /// Whether the catalog has changes that are in no segment, so that a checkpoint is owed.
    ahead_of_disk: bool,
    written_since_tidy: u64,
    /// The group that is being written, kept for its allocation.
    group: Listing,
}

impl Log {
    pub(crate) fn append(&mut self, records: Vec<Record>) -> Result<()> {
        if self.waiting.is_empty() && had_room(self.write(&records))? {
            return Ok(());
        }
        self.ahead_of_disk |= self.waiting.push(records, &mut self.catalog);
        self.write_waiting()
    }

    pub(crate) fn sync(&mut self) -> Result<()> {
        self.write_waiting()?;
        if self.ahead_of_disk { self.checkpoint(false) } else { self.active.sync() }
    }

    pub(crate) fn close(&mut self) -> Result<()> {
        self.abandon_compaction()?;
        let written = self.write_waiting();
        if let Err(StoreError::Failed(_)) = written {
            return written;
        }
        self.checkpoint(written.is_ok())?;
        // The reserve is kept: the next start may find the disk full.
        self.active.trim()?;
        self.reserve.refill().and(written)
    }

    fn write_waiting(&mut self) -> Result<()> {
        while let Some(records) = self.waiting.front() {
            match &records[..] {
                // A checkpoint can record this, and may use space that a group may not.
                [Record::Remove(ids)] => {
                    ids.iter().for_each(|id| self.catalog.remove(&(id.0..=id.0)));
                    self.ahead_of_disk = true;
                }
                _ => self.write(&records)?,
            }
            self.waiting.pop_front();
        }
        Ok(())
    }

    /// Writes a whole group, or leaves no trace of it.
    fn write(&mut self, records: &[Record]) -> Result<()> {
        let mut group = mem::take(&mut self.group);
        let start = self.active.end();
        let end = self.lay_out(records, &mut group)?;
        // A group must leave enough of the reserve to clean up after it.
        self.aim_reserve(end);
        // With room for the summary too, the segment can always be sealed.
        let summary_len = self.catalog.listing.as_bytes().len() + group.as_bytes().len();
        self.active.make_room(end + summary_len as u64, &mut self.reserve)?;
        if self.ahead_of_disk {
            // Syncing moves the end of the segment, so the group is laid out again.
            self.checkpoint(false)?;
            return self.write(records);
        }
        self.active.write_group(&group, records)?;
        let applied = group.iter().try_for_each(|entry| self.catalog.apply(entry));
        applied.expect("the group was checked and encoded just now");
        self.written_since_tidy += end - start;
        group.clear();
        self.group = group;
        Ok(())
    }

    /// Lists the frames that `records` will become, and returns where they will end.
    fn lay_out(&self, records: &[Record], group: &mut Listing) -> Result<u64> {
        let (mut end, mut head, mut last_id) =
            (self.active.end(), Vec::new(), self.catalog.highest_id);
        for record in records {
            if let Record::Define(id, _) | Record::Enqueue(id, ..) = record {
                if id.0 <= last_id || i64::try_from(id.0).is_err() {
                    return Err(self.misuse("the ids of items must increase, and stay below 2^63"));
                }
                last_id = id.0;
            }
            head.clear();
            let kind = head::encode(record, &mut head).map_err(|error| self.misuse(error))?;
            let place = self.active.writer.place(end, head.len() + head::body(record).len())?;
            group.push(Entry { kind, place, head: &head });
            end = place.end();
        }
        Ok(end)
    }

    fn misuse(&self, problem: impl ToString) -> StoreError {
        failed("append to", self.files.path(), io::Error::other(problem.to_string()))
    }

    fn checkpoint(&mut self, closed: bool) -> Result<()> {
        self.active.sync()?;
        let mut checkpoint = self.catalog.checkpoint(self.active.synced_len());
        checkpoint.closed = closed;
        self.commit(&checkpoint.encode())
    }

    /// Puts a checkpoint of the whole catalog in force, and deletes what only the last one needed.
    fn commit(&mut self, checkpoint: &[u8]) -> Result<()> {
        // Its descriptor may be the only one to be had, and its file may be about to go.
        self.last_read = None;
        self.reserve.draw(Purpose::Checkpoint, || write_checkpoint(&self.files, checkpoint))?;
        self.checkpoint_len = checkpoint.len() as u64;
        self.ahead_of_disk = false;
        self.delete_obsolete()
    }

    fn delete_obsolete(&mut self) -> Result<()> {
        for number in mem::take(&mut self.catalog.obsolete) {
            // If even deleting needs space, the next start clears the file away.
            had_room(self.files.remove(&segment_name(number)))?;
        }
        Ok(())
    }

    fn take_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number - 1
    }
}
