//! Opens a journal: the checkpoint, then each sealed segment's summary, then the active segment.

use fairlane_core::store::{Item, ItemId};

use super::{Log, active::Active, reserve::Reserve, waiting::Waiting};
use crate::{
    Result,
    catalog::{Catalog, Segment},
    files::{CHECKPOINT, Files, NamedFile, segment_name},
    format::{
        Decoded,
        checkpoint::Checkpoint,
        frame::{FILE_HEADER_LEN, Kind, Place},
        head,
        listing::{Entry, Listing},
    },
    reader::{FrameReader, MALFORMED, READ_AHEAD, read_checkpoint, read_summary},
    writer::FrameWriter,
};

impl Log {
    /// Opens the journal in `files`, or starts one. Nothing changes on disk if damage is found.
    pub(crate) fn recover(
        mut files: Files,
        segment_size: u64,
        restore: &mut dyn FnMut(Item),
    ) -> Result<Self> {
        let present = files.segments()?;
        let (catalog, tail) = match read_checkpoint(&mut files)?.transpose()? {
            Some(checkpoint) => {
                let (catalog, tail) = rebuild(&files, checkpoint)?;
                restore_all(&files, &catalog, &tail.file, restore)?;
                (catalog, Some(tail))
            }
            None => (start_afresh(&files, &present)?, None),
        };
        let reserve = Reserve::create(&files, segment_size)?;
        let mut kept: Vec<_> = catalog.sealed.iter().map(|segment| segment.number).collect();
        kept.push(catalog.active.number);
        kept.sort_unstable();
        remove_strays(&files, &present, &kept)?;
        let active = match tail {
            Some(tail) => Active::new(tail.resume()?, segment_size),
            None => Active::create(&files, catalog.active.number, segment_size)?,
        };
        let mut log = Self {
            next_number: present.iter().chain(&kept).fold(0, |a, b| a.max(*b)) + 1,
            files,
            segment_size,
            catalog,
            active,
            reserve,
            waiting: Waiting::default(),
            compaction: None,
            last_read: None,
            checkpoint_len: 0,
            ahead_of_disk: false,
            written_since_tidy: 0,
            group: Listing::default(),
        };
        // From here on a crash must not pass for a clean stop.
        log.checkpoint(false)?;
        // The disk may fill up before anything is written.
        log.refill_reserve()?;
        Ok(log)
    }

    pub(crate) fn highest_id(&self) -> ItemId {
        ItemId(self.catalog.highest_id)
    }
}

/// Without a checkpoint, there can only be the empty segment of a first start that was cut short.
fn start_afresh(files: &Files, present: &[u64]) -> Result<Catalog> {
    for &number in present {
        if files.open_segment(number)?.len()? > FILE_HEADER_LEN {
            return Err(files.missing(CHECKPOINT).into());
        }
    }
    let mut catalog = Catalog::default();
    catalog.active.number = 1;
    Ok(catalog)
}

/// Removes what a crash left behind: segments that were not yet, or no longer, in use.
fn remove_strays(files: &Files, present: &[u64], kept: &[u64]) -> Result<()> {
    let mut strays = present.iter().filter(|number| kept.binary_search(number).is_err()).peekable();
    if strays.peek().is_some() {
        // A power cut could otherwise bring back a checkpoint that needs them.
        files.sync()?;
    }
    strays.try_for_each(|number| files.remove(&segment_name(*number)))
}

fn open_checked(files: &Files, number: u64) -> Result<NamedFile> {
    let file = files.open_segment(number)?;
    file.header_damage()?.map_or(Ok(file), |damage| Err(damage.into()))
}

fn rebuild(files: &Files, checkpoint: Checkpoint<'_>) -> Result<(Catalog, Tail)> {
    let mut catalog = Catalog::default();
    for &(number, summary) in &checkpoint.sealed {
        let file = open_checked(files, number)?;
        let indexed =
            read_summary(&file, summary)??.iter().try_for_each(|item| catalog.index(item));
        indexed.map_err(|_| file.damage(summary.offset, MALFORMED))?;
        catalog.active.number = number;
        catalog.seal(summary, 0);
    }
    catalog.active.number = checkpoint.active;
    catalog.histories = checkpoint.histories.into_owned();
    let tail =
        replay(open_checked(files, checkpoint.active)?, checkpoint.active_len, &mut catalog)?;
    head::for_each_run(&checkpoint.removed, |ids| catalog.remove(&ids))
        .expect("checked when the checkpoint was read");
    // Messages that waited for space when the journal stopped can have left a history behind.
    let mut histories = std::mem::take(&mut catalog.histories);
    histories.retain(|id, _| catalog.contains(*id));
    catalog.histories = histories;
    catalog.highest_id = catalog.highest_id.max(checkpoint.highest_id);
    catalog.redelivered_up_to =
        if checkpoint.closed { checkpoint.redelivered_up_to } else { catalog.highest_id };
    Ok((catalog, tail))
}

/// The active segment as it was found.
struct Tail {
    file: NamedFile,
    /// Up to here it is known to be on the disk.
    synced: u64,
    /// The end of the last whole group.
    end: u64,
}

/// Applies the whole groups of the active segment, of which the checkpoint knows `known` bytes.
fn replay(file: NamedFile, known: u64, catalog: &mut Catalog) -> Result<Tail> {
    let mut reader = FrameReader::sequential(&file)?;
    let (mut offset, mut end, mut synced) = (FILE_HEADER_LEN, FILE_HEADER_LEN, known);
    let mut group = Listing::default();
    let flaw = loop {
        let frame = match reader.frame(offset) {
            Ok(frame) => frame,
            Err(flaw) => break flaw,
        };
        match frame.header.kind {
            Kind::Summary => break file.damage(offset, "a summary is out of place"),
            Kind::Synced => synced = synced.max(offset),
            // The checkpoint may hold a later history.
            Kind::Update if offset < known => {}
            _ => group.push(frame.entry()),
        }
        offset = frame.header.place.end();
        if frame.header.ends_group {
            for entry in group.iter() {
                catalog.apply(entry).map_err(|_| file.damage(entry.place.offset, MALFORMED))?;
            }
            group.clear();
            end = offset;
        }
    };
    if end < reader.last_sync_mark(offset).unwrap_or(0).max(synced) {
        return Err(flaw.into());
    }
    if reader.bytes(Place { offset: end, len: 1 }).is_ok_and(|byte| byte != [0]) {
        tracing::warn!(file = ?file.path(), offset = end, "cutting off a write that never finished");
    }
    Ok(Tail { file, synced, end })
}

impl Tail {
    /// Cuts off what is torn, and makes sure of the rest.
    fn resume(self) -> Result<FrameWriter> {
        let Self { file, synced, end } = self;
        // After a failed sync the system shows data that it has given up writing, and only
        // writing it again makes the next sync mean anything.
        let mut reader = FrameReader::new(&file)?;
        for offset in (synced..end).step_by(READ_AHEAD as usize) {
            let len = READ_AHEAD.min(end - offset) as u32;
            file.write(offset, reader.bytes(Place { offset, len })?)?;
        }
        file.truncate(end)?;
        file.sync()?;
        Ok(FrameWriter::new(file, end))
    }
}

/// Passes every item to `restore`. Summaries are read a second time, because holding them all
/// until the removals are known would take more memory than the index does.
fn restore_all(
    files: &Files,
    catalog: &Catalog,
    active: &NamedFile,
    restore: &mut dyn FnMut(Item),
) -> Result<()> {
    let mut restore_segment = |segment: &Segment,
                               items: &Listing,
                               file: &NamedFile|
     -> Result<()> {
        for (_, entry) in items.items().filter(|(id, _)| segment.index.get(*id).is_some()) {
            restore(item(catalog, entry).map_err(|_| file.damage(entry.place.offset, MALFORMED))?);
        }
        Ok(())
    };
    for segment in &catalog.sealed {
        let file = files.open_segment(segment.number)?;
        restore_segment(segment, &read_summary(&file, segment.summary)??, &file)?;
    }
    restore_segment(&catalog.active, &catalog.listing, active)
}

fn item(catalog: &Catalog, entry: Entry<'_>) -> Decoded<Item> {
    let (id, rest) = head::split_id(entry.head)?;
    if entry.kind == Kind::Definition {
        return Ok(Item::Definition(ItemId(id), Box::new(head::definition(rest)?)));
    }
    let mut history = catalog.histories.get(&id).copied().unwrap_or_default();
    history.redelivered |= id <= catalog.redelivered_up_to;
    Ok(Item::Message(ItemId(id), head::placement(rest)?, history))
}
