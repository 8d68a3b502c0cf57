//! Reads every record of a journal, past any damage.

use std::collections::BTreeMap;

use fairlane_core::{Message, encoding::Reader, store::History};

use crate::{
    Result,
    files::{CHECKPOINT, Damage, Files, NamedFile, segment_name},
    format::{
        Decoded, Malformed,
        checkpoint::Checkpoint,
        frame::{FILE_HEADER_LEN, Kind, Place},
        head::{self, Run},
        listing::{Entry, Listing},
    },
    reader::{Frame, FrameReader, MALFORMED, read_checkpoint, read_summary},
};

pub(super) enum Found {
    /// With its head.
    Definition(Box<[u8]>),
    Message {
        segment: u64,
        place: Place,
        queue: u64,
    },
    LostMessage,
}

#[derive(Default)]
pub(super) struct Survey {
    pub(super) items: BTreeMap<u64, Found>,
    pub(super) histories: BTreeMap<u64, History>,
    pub(super) highest_id: u64,
    pub(super) damage: Vec<Damage>,
    /// Damaged messages whose ids are unknown, so that they may have been settled.
    pub(super) unidentified_losses: u64,
    /// Applied last: without a checkpoint, a copy of an item can turn up after its removal.
    removed: Vec<Run>,
}

/// What the checkpoint says about a segment.
#[derive(Clone, Copy, Default)]
struct Known {
    summary: Option<Place>,
    /// Up to here it was synced, and the checkpoint has the histories.
    len: u64,
}

impl Survey {
    pub(super) fn take(files: &mut Files, present: &[u64]) -> Result<Self> {
        let mut survey = Self::default();
        let segments = match survey.checkpoint(files, present)? {
            Some(checkpoint) => survey.start_from(checkpoint),
            None => present.iter().map(|number| (*number, Known::default())).collect(),
        };
        for (number, known) in segments {
            match files.open(&segment_name(number), number)? {
                Some(file) => survey.segment(&file, known)?,
                None => survey.damage.push(files.missing(&segment_name(number))),
            }
        }
        for ids in &survey.removed {
            while let Some((&id, _)) = survey.items.range(ids.clone()).next() {
                survey.items.remove(&id);
            }
        }
        Ok(survey)
    }

    fn checkpoint(
        &mut self,
        files: &mut Files,
        present: &[u64],
    ) -> Result<Option<Checkpoint<'static>>> {
        // Any file can tell the salt, should the checkpoint be unable to.
        let mut has_records = false;
        for &number in present {
            let file = files.open_segment(number)?;
            files.salt = file.read_salt()?.unwrap_or(files.salt);
            has_records |= file.len()? > FILE_HEADER_LEN;
        }
        match read_checkpoint(files)? {
            Some(Ok(checkpoint)) => return Ok(Some(checkpoint)),
            Some(Err(damage)) => self.damage.push(damage),
            None => self.damage.extend(has_records.then(|| files.missing(CHECKPOINT))),
        }
        Ok(None)
    }

    fn start_from(&mut self, checkpoint: Checkpoint<'_>) -> Vec<(u64, Known)> {
        head::for_each_run(&checkpoint.removed, |ids| self.removed.push(ids))
            .expect("checked when the checkpoint was read");
        self.highest_id = checkpoint.highest_id;
        self.histories = checkpoint.histories.into_owned();
        let sealed = checkpoint.sealed.into_iter();
        let sealed =
            sealed.map(|(number, at)| (number, Known { summary: Some(at), len: at.offset }));
        let active = Known { summary: None, len: checkpoint.active_len };
        sealed.chain([(checkpoint.active, active)]).collect()
    }

    fn segment(&mut self, file: &NamedFile, known: Known) -> Result<()> {
        self.damage.extend(file.header_damage()?);
        let summary = known.summary.map(|place| read_summary(file, place)).transpose()?;
        let mut reader = FrameReader::sequential(file)?;
        let synced = match known.summary {
            Some(summary) => summary.offset,
            None => reader.last_sync_mark(FILE_HEADER_LEN).unwrap_or(0).max(known.len),
        };
        match summary {
            // The summary leaves out what was settled before it was written, and that stays out.
            Some(Ok(summary)) => self.listed(&mut reader, &summary),
            summary => {
                let end = self.scan(&mut reader, synced, known.len);
                self.damage.extend(summary.and_then(|summary| summary.err()));
                if known.summary.is_none() {
                    self.unsynced(&mut reader, end);
                }
            }
        }
        Ok(())
    }

    /// Takes the items of an intact summary, which also has a copy of each definition.
    fn listed(&mut self, reader: &mut FrameReader<'_>, summary: &Listing) {
        let file = reader.file;
        for (id, entry) in summary.items() {
            let malformed = || file.damage(entry.place.offset, MALFORMED);
            let taken = reader.frame(entry.place.offset).and_then(|frame| {
                let is_it = frame.header.place == entry.place && frame.header.kind == entry.kind;
                if !is_it || frame.head != entry.head {
                    return Err(malformed());
                }
                self.frame(file, &frame).map_err(|_| malformed())
            });
            if let Err(damage) = taken {
                self.damage.push(damage);
                if entry.kind == Kind::Message || self.entry(file, entry).is_err() {
                    self.items.entry(id).or_insert(Found::LostMessage);
                }
            }
        }
    }

    /// Takes every intact record before `synced`, and returns where the last one ends.
    fn scan(&mut self, reader: &mut FrameReader<'_>, synced: u64, known: u64) -> u64 {
        let (file, mut offset) = (reader.file, FILE_HEADER_LEN);
        while offset < synced {
            match reader.frame(offset) {
                Ok(frame) => {
                    let is_outdated = frame.header.kind == Kind::Update && offset < known;
                    if !is_outdated && self.frame(file, &frame).is_err() {
                        self.damage.push(file.damage(offset, MALFORMED));
                    }
                    offset = frame.header.place.end();
                }
                Err(mut damage) => {
                    offset = self.skip(reader, offset).unwrap_or(synced);
                    damage.problem += &format!(", and the next starts at offset {offset}");
                    self.damage.push(damage);
                }
            }
        }
        offset
    }

    /// Where the next frame starts after a damaged one, which is counted if it was a message.
    fn skip(&mut self, reader: &mut FrameReader<'_>, offset: u64) -> Option<u64> {
        let header = reader.find_header(offset)?;
        if header.place.offset > offset {
            return Some(header.place.offset);
        }
        self.unidentified_losses += u64::from(header.kind == Kind::Message);
        Some(header.place.end())
    }

    /// Takes the whole groups from `offset` up to the first flaw, which is a torn tail.
    fn unsynced(&mut self, reader: &mut FrameReader<'_>, offset: u64) {
        let (file, mut next, mut end) = (reader.file, offset, offset);
        while let Ok(Frame { header, .. }) = reader.frame(next)
            && header.kind != Kind::Summary
        {
            next = header.place.end();
            end = if header.ends_group { next } else { end };
        }
        next = offset;
        while next < end
            && let Ok(frame) = reader.frame(next)
        {
            if self.frame(file, &frame).is_err() {
                self.damage.push(file.damage(next, MALFORMED));
            }
            next = frame.header.place.end();
        }
    }

    fn frame(&mut self, file: &NamedFile, frame: &Frame<'_>) -> Decoded<()> {
        if frame.header.kind == Kind::Message {
            Message::from_bytes(frame.body)?;
        }
        self.entry(file, frame.entry())
    }

    fn entry(&mut self, file: &NamedFile, entry: Entry<'_>) -> Decoded<()> {
        let Entry { kind, place, head } = entry;
        match kind {
            Kind::Definition | Kind::Message => {
                let (id @ 1.., rest) = head::split_id(head)? else { return Err(Malformed) };
                let item = match kind {
                    Kind::Message => {
                        let queue = head::placement(rest)?.queue.0;
                        Found::Message { segment: file.number(), place, queue }
                    }
                    _ => head::definition(rest).map(|_| Found::Definition(head.into()))?,
                };
                self.items.insert(id, item);
                self.highest_id = self.highest_id.max(id);
            }
            Kind::Update => self.histories.extend([head::update(&mut Reader::new(head))?]),
            Kind::Remove => head::for_each_run(head, |ids| self.removed.push(ids))?,
            Kind::Synced => {}
            Kind::Summary | Kind::Checkpoint => return Err(Malformed),
        }
        Ok(())
    }
}
