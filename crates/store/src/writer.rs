//! Writes frames.

use std::io;

use crate::{
    Result,
    files::{
        CHECKPOINT, CHECKPOINT_NUMBER, Files, NEW_CHECKPOINT, NamedFile, failed, segment_name,
    },
    format::{
        frame::{FILE_HEADER_LEN, HEADER_LEN, Header, Kind, Place, checksum},
        listing::Entry,
    },
};

/// Small enough to stay in the processor's cache between being filled and being written.
const FLUSH_AT: usize = 256 << 10;

/// Appends frames to a file, a buffer at a time.
pub(crate) struct FrameWriter {
    pub(crate) file: NamedFile,
    buffer: Vec<u8>,
    /// Where the buffer goes.
    flushed: u64,
}

impl FrameWriter {
    pub(crate) fn new(file: NamedFile, offset: u64) -> Self {
        Self { file, buffer: Vec::new(), flushed: offset }
    }

    /// Makes a file that has only its header.
    fn create(files: &Files, name: &str, number: u64) -> Result<Self> {
        let file = files.create(name, number)?;
        file.write_header().or_else(|error| files.remove(name).and(Err(error)))?;
        Ok(Self::new(file, FILE_HEADER_LEN))
    }

    pub(crate) fn create_segment(files: &Files, number: u64) -> Result<Self> {
        Self::create(files, &segment_name(number), number)
    }

    /// Where the next frame goes.
    pub(crate) fn end(&self) -> u64 {
        self.flushed + self.buffer.len() as u64
    }

    /// Lets the next frame go to `offset`, and forgets what has not been flushed.
    pub(crate) fn rewind(&mut self, offset: u64) {
        self.buffer.clear();
        self.flushed = offset;
    }

    pub(crate) fn place(&self, offset: u64, payload_len: usize) -> Result<Place> {
        let too_long = || io::Error::other("a record is longer than 4 GiB");
        Place::of_payload(offset, payload_len)
            .ok_or_else(|| failed("write to", self.file.path(), too_long()))
    }

    pub(crate) fn put(&mut self, entry: Entry<'_>, body: &[u8], ends_group: bool) -> Result<()> {
        let Entry { kind, place, head } = entry;
        debug_assert_eq!(place.offset, self.end());
        let start = self.buffer.len();
        for piece in [&[0; HEADER_LEN], head, body] {
            self.buffer.extend_from_slice(piece);
        }
        let (slot, payload) = self.buffer[start..].split_at_mut(HEADER_LEN);
        let (head_len, checksum) = (head.len() as u32, checksum(payload));
        let header = Header { kind, ends_group, place, head_len, checksum };
        slot.copy_from_slice(&header.encode(self.file.stamp));
        self.flush_if_full()
    }

    /// Appends a frame of another file. Whatever damage it has comes along, to be found when it
    /// is read.
    pub(crate) fn copy(&mut self, from: &NamedFile, offset: u64, frame: &[u8]) -> Result<Place> {
        let (place, start) = (self.place(self.end(), frame.len() - HEADER_LEN)?, self.buffer.len());
        self.buffer.extend_from_slice(frame);
        if let Some(header) = Header::decode(frame, from.stamp, offset) {
            let len = header.place.len;
            let header = Header { place: Place { len, ..place }, ends_group: true, ..header };
            self.buffer[start..][..HEADER_LEN].copy_from_slice(&header.encode(self.file.stamp));
        }
        self.flush_if_full().map(|()| place)
    }

    /// Writes a frame that belongs to no group. If that fails, the next frame takes its place.
    pub(crate) fn write_alone(&mut self, kind: Kind, head: &[u8]) -> Result<Place> {
        let place = self.place(self.end(), head.len())?;
        let written = self.put(Entry { kind, place, head }, &[], true).and_then(|()| self.flush());
        written.inspect_err(|_| self.rewind(place.offset)).map(|()| place)
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= FLUSH_AT { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if !self.buffer.is_empty() {
            self.file.write(self.flushed, &self.buffer)?;
            self.rewind(self.end());
            self.buffer.shrink_to(2 * FLUSH_AT);
        }
        Ok(())
    }
}

/// Replaces the checkpoint durably. If resources run short, the old one still stands.
pub(crate) fn write_checkpoint(files: &Files, checkpoint: &[u8]) -> Result<()> {
    let mut writer = FrameWriter::create(files, NEW_CHECKPOINT, CHECKPOINT_NUMBER)?;
    let written = writer.write_alone(Kind::Checkpoint, checkpoint).and_then(|_| writer.file.sync());
    drop(writer);
    let renamed = written.and_then(|()| files.rename(NEW_CHECKPOINT, CHECKPOINT));
    renamed.or_else(|error| files.remove(NEW_CHECKPOINT).and(Err(error)))?;
    files.sync()
}
