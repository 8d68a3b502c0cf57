//! Reads messages back.

use fairlane_core::{
    Message,
    store::{ItemId, StoreError},
};

use super::Log;
use crate::{
    Result,
    files::NamedFile,
    format::frame::{Kind, Place},
    reader::{Checked, FrameReader, MALFORMED},
};

/// Reading this much between two messages costs less than another read.
const LONGEST_GAP: u64 = 8 << 10;

struct Wanted {
    id: u64,
    segment: u64,
    place: Place,
    /// Its position among the results.
    position: usize,
}

impl Log {
    pub(crate) fn load(&mut self, ids: &[ItemId]) -> Vec<Result<Message>> {
        let mut results = Vec::with_capacity(ids.len());
        let mut wanted = Vec::with_capacity(ids.len());
        for (position, &ItemId(id)) in ids.iter().enumerate() {
            let found = self.catalog.find(id);
            wanted.extend(found.map(|(segment, place)| Wanted { id, segment, place, position }));
            results.push(self.waiting.message(id).map(Ok));
        }
        wanted.sort_unstable_by_key(|wanted| wanted.id);
        for mut wanted in wanted.chunk_by(|a, b| a.segment == b.segment) {
            // Errors cannot be cloned, so each message of a file that will not open gets its own.
            while let [first, rest @ ..] = wanted {
                let Err(error) = self.read_all(wanted, &mut results) else { break };
                results[first.position] = Some(Err(error));
                wanted = rest;
            }
        }
        let unknown = |id: &ItemId| {
            let folder = self.files.path().display();
            Err(StoreError::Damaged(format!("{folder} holds no message {}", id.0)))
        };
        results
            .into_iter()
            .zip(ids)
            .map(|(result, id)| result.unwrap_or_else(|| unknown(id)))
            .collect()
    }

    /// Reads messages of one segment, neighbours together.
    fn read_all(
        &mut self,
        wanted: &[Wanted],
        results: &mut [Option<Result<Message>>],
    ) -> Result<()> {
        let mut reader = FrameReader::new(self.segment(wanted[0].segment)?)?;
        for neighbours in wanted.chunk_by(|a, b| b.place.offset <= a.place.end() + LONGEST_GAP) {
            reader.wanted_up_to = neighbours[neighbours.len() - 1].place.end();
            for wanted in neighbours {
                results[wanted.position] = Some(read(&mut reader, wanted).map_err(Into::into));
            }
        }
        Ok(())
    }

    fn segment(&mut self, number: u64) -> Result<&NamedFile> {
        if number == self.catalog.active.number {
            return Ok(&self.active.writer.file);
        }
        let open = self.last_read.take().filter(|file| file.number() == number);
        let file = open.map_or_else(|| self.files.open_segment(number), Ok)?;
        Ok(self.last_read.insert(file))
    }
}

fn read(reader: &mut FrameReader<'_>, wanted: &Wanted) -> Checked<Message> {
    let (file, offset) = (reader.file, wanted.place.offset);
    let frame = reader.frame(offset)?;
    let is_it = frame.header.kind == Kind::Message && frame.entry().id().ok() == Some(wanted.id);
    let message = Message::from_bytes(frame.body).ok().filter(|_| is_it);
    message.ok_or_else(|| file.damage(offset, MALFORMED))
}
