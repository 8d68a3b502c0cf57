//! Reads and checks frames.

use crate::{
    Result,
    files::{CHECKPOINT, CHECKPOINT_NUMBER, Damage, Files, NamedFile},
    format::{
        checkpoint::Checkpoint,
        frame::{FILE_HEADER_LEN, HEADER_LEN, Header, Kind, Place, checksum},
        listing::{Entry, Listing},
    },
};

/// How much is read at once when more than one frame is wanted.
pub(crate) const READ_AHEAD: u64 = 256 << 10;
pub(crate) const MALFORMED: &str = "a record is malformed";

pub(crate) type Checked<T> = std::result::Result<T, Damage>;

/// A frame that has passed its checks.
pub(crate) struct Frame<'a> {
    pub(crate) header: Header,
    pub(crate) head: &'a [u8],
    pub(crate) body: &'a [u8],
}

impl<'a> Frame<'a> {
    pub(crate) fn entry(&self) -> Entry<'a> {
        Entry { kind: self.header.kind, place: self.header.place, head: self.head }
    }
}

/// A window on a file that does not change meanwhile.
pub(crate) struct FrameReader<'a> {
    pub(crate) file: &'a NamedFile,
    pub(crate) len: u64,
    /// A read goes on up to here, within [`READ_AHEAD`], since what follows will be wanted too.
    pub(crate) wanted_up_to: u64,
    buffer: Vec<u8>,
    window: std::ops::Range<u64>,
}

impl<'a> FrameReader<'a> {
    /// A reader for single frames.
    pub(crate) fn new(file: &'a NamedFile) -> Result<Self> {
        Ok(Self { file, len: file.len()?, wanted_up_to: 0, buffer: Vec::new(), window: 0..0 })
    }

    /// A reader for one frame after another.
    pub(crate) fn sequential(file: &'a NamedFile) -> Result<Self> {
        Ok(Self { wanted_up_to: u64::MAX, ..Self::new(file)? })
    }

    /// At least the bytes of `place`, and whatever has been read after them.
    fn bytes_from(&mut self, place: Place) -> Checked<&[u8]> {
        let (start, end) = (place.offset, place.end());
        if end > self.len {
            return Err(self.file.damage(start, "the file ends too soon"));
        }
        if start < self.window.start || end > self.window.end {
            let ahead = self.wanted_up_to.min(start + READ_AHEAD).clamp(end, self.len);
            // A bad sector further on must not be held against this frame.
            let filled = self.fill(start, ahead).or_else(|_| self.fill(start, end));
            filled.map_err(|error| self.file.damage(start, error))?;
        }
        let within = |offset| (offset - self.window.start) as usize;
        Ok(&self.buffer[within(start)..within(self.window.end)])
    }

    fn fill(&mut self, start: u64, end: u64) -> std::io::Result<()> {
        let len = (end - start) as usize;
        if self.buffer.len() < len {
            self.buffer = vec![0; len];
        }
        self.window = 0..0;
        self.file.read(start, &mut self.buffer[..len])?;
        self.window = start..end;
        Ok(())
    }

    /// The bytes of `place`, unchecked.
    pub(crate) fn bytes(&mut self, place: Place) -> Checked<&[u8]> {
        Ok(&self.bytes_from(place)?[..place.len as usize])
    }

    fn header(&mut self, offset: u64) -> Checked<Header> {
        let file = self.file;
        let bytes = self.bytes_from(Place { offset, len: HEADER_LEN as u32 })?;
        let header = Header::decode(bytes, file.stamp, offset);
        header.ok_or_else(|| file.damage(offset, "a record's header fails its check"))
    }

    pub(crate) fn frame(&mut self, offset: u64) -> Checked<Frame<'_>> {
        let (file, header) = (self.file, self.header(offset)?);
        let payload = &self.bytes(header.place)?[HEADER_LEN..];
        if checksum(payload) != header.checksum {
            return Err(file.damage(offset, "a record fails its checksum"));
        }
        let (head, body) = payload.split_at(header.head_len as usize);
        Ok(Frame { header, head, body })
    }

    /// The next intact header at or after `offset`.
    pub(crate) fn find_header(&mut self, mut offset: u64) -> Option<Header> {
        let stamp = self.file.stamp;
        while offset.saturating_add(HEADER_LEN as u64) <= self.len {
            let bytes = self.bytes_from(Place { offset, len: HEADER_LEN as u32 });
            let bytes = bytes.unwrap_or(&[0; HEADER_LEN]);
            // Space that was allocated and never written is passed over quickly.
            if bytes.starts_with(&[0; 256]) {
                offset += 256;
                continue;
            }
            for candidate in bytes.windows(HEADER_LEN).take(256) {
                if let Some(header) = Header::decode(candidate, stamp, offset) {
                    return Some(header);
                }
                offset += 1;
            }
        }
        None
    }

    /// Where the last sync mark from `offset` on is. All before it had reached the disk, so a flaw
    /// there is damage and not a torn tail.
    pub(crate) fn last_sync_mark(&mut self, mut offset: u64) -> Option<u64> {
        let mut mark = None;
        while let Some(header) = self.find_header(offset) {
            if header.kind == Kind::Synced {
                mark = Some(header.place.offset);
            }
            offset = header.place.end();
        }
        mark
    }
}

pub(crate) fn read_summary(file: &NamedFile, place: Place) -> Result<Checked<Listing>> {
    let mut reader = FrameReader::new(file)?;
    Ok(reader.frame(place.offset).and_then(|frame| {
        let is_summary = frame.header.kind == Kind::Summary && frame.header.place == place;
        let listing = Listing::of_items(frame.head).ok().filter(|_| is_summary);
        listing.ok_or_else(|| file.damage(place.offset, MALFORMED))
    }))
}

/// Reads the checkpoint if there is one, and learns the journal's salt from it.
pub(crate) fn read_checkpoint(files: &mut Files) -> Result<Option<Checked<Checkpoint<'static>>>> {
    let Some(mut file) = files.open(CHECKPOINT, CHECKPOINT_NUMBER)? else { return Ok(None) };
    files.salt = file.read_salt()?.unwrap_or(files.salt);
    file.stamp.salt = files.salt;
    if let Some(damage) = file.header_damage()? {
        return Ok(Some(Err(damage)));
    }
    let mut reader = FrameReader::sequential(&file)?;
    Ok(Some(reader.frame(FILE_HEADER_LEN).and_then(|frame| {
        Checkpoint::decode(frame.head).map_err(|_| file.damage(FILE_HEADER_LEN, MALFORMED))
    })))
}
