//! Builds a sealed segment out of items that are copied from others.

use crate::{
    Result,
    files::Files,
    format::{
        frame::{Kind, Place},
        listing::{Entry, Listing},
    },
    reader::FrameReader,
    writer::FrameWriter,
};

pub(crate) struct Pack {
    pub(crate) writer: FrameWriter,
    pub(crate) summary: Listing,
}

impl Pack {
    pub(crate) fn create(files: &Files, number: u64) -> Result<Self> {
        let writer = FrameWriter::create_segment(files, number)?;
        Ok(Self { writer, summary: Listing::default() })
    }

    pub(crate) fn number(&self) -> u64 {
        self.writer.file.number()
    }

    pub(crate) fn copy(&mut self, from: &mut FrameReader<'_>, entry: Entry<'_>) -> Result<()> {
        let file = from.file;
        let place = self.writer.copy(file, entry.place.offset, from.bytes(entry.place)?)?;
        self.summary.push(Entry { place, ..entry });
        Ok(())
    }

    /// Adds an item that has no body.
    pub(crate) fn put(&mut self, kind: Kind, head: &[u8]) -> Result<()> {
        let place = self.writer.write_alone(kind, head)?;
        self.summary.push(Entry { kind, place, head });
        Ok(())
    }

    /// Ends the segment with its summary, and makes it durable together with its name.
    pub(crate) fn seal(&mut self, files: &Files) -> Result<Place> {
        self.writer.flush()?;
        // Salvage goes by this if the checkpoint is lost. Nothing relies on the file before its sync.
        self.writer.write_alone(Kind::Synced, &[])?;
        let summary = self.writer.write_alone(Kind::Summary, self.summary.as_bytes())?;
        self.writer.file.truncate(summary.end())?;
        self.writer.file.sync()?;
        files.sync().map(|()| summary)
    }
}
