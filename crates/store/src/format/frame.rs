//! The header of a file, and the header of each frame in it.

use fairlane_core::encoding::Reader;

const MAGIC: [u8; 8] = *b"FAIRLANE";
pub(crate) const VERSION: u32 = 1;
pub(crate) const FILE_HEADER_LEN: u64 = 24;
pub(crate) const HEADER_LEN: usize = 17;
/// The room that a sync mark and the header of a summary take.
pub(crate) const MARKS_LEN: u64 = 2 * HEADER_LEN as u64;
const ENDS_GROUP: u8 = 0x80;

/// A fuzzer cannot guess checksums, and would never reach the code behind them.
#[allow(unexpected_cfgs)]
const CHECKED: bool = !cfg!(fuzzing);

pub(crate) fn checksum(bytes: &[u8]) -> u32 {
    if CHECKED { crc32fast::hash(bytes) } else { 0 }
}

/// Hashes whole words with the finalizer of `SplitMix64`.
pub(crate) fn mix(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, |hash, word| {
        let hash = hash ^ word;
        let hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let hash = (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        hash ^ (hash >> 31)
    })
}

pub(crate) struct FileHeader {
    pub(crate) version: u32,
    pub(crate) salt: u64,
}

impl FileHeader {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes =
            [&MAGIC[..], &self.version.to_be_bytes(), &self.salt.to_be_bytes()].concat();
        bytes.extend(checksum(&bytes).to_be_bytes());
        bytes
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader::new(bytes.get(MAGIC.len()..)?);
        let header = Self { version: reader.u32().ok()?, salt: reader.u64().ok()? };
        (header.encode() == bytes).then_some(header)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Definition = 1,
    Message = 2,
    Update = 3,
    Remove = 4,
    /// Everything before it in the file has been synced.
    Synced = 5,
    Summary = 6,
    Checkpoint = 7,
}

impl Kind {
    #[inline]
    pub(crate) fn decode(byte: u8) -> Option<Self> {
        use Kind::*;
        let kinds = [Definition, Message, Update, Remove, Synced, Summary, Checkpoint];
        kinds.get(usize::from(byte).checked_sub(1)?).copied()
    }

    pub(crate) fn is_item(self) -> bool {
        matches!(self, Self::Definition | Self::Message)
    }
}

/// Where a frame is in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) offset: u64,
    pub(crate) len: u32,
}

impl Place {
    /// The place of a frame with this much after its header, if that is not too much.
    pub(crate) fn of_payload(offset: u64, payload_len: usize) -> Option<Self> {
        Some(Self { offset, len: u32::try_from(payload_len.checked_add(HEADER_LEN)?).ok()? })
    }

    pub(crate) fn end(self) -> u64 {
        self.offset.saturating_add(self.len.into())
    }
}

/// Ties a frame to its journal and file, so that neither a message that looks like a frame nor
/// the remains of a deleted file can pass for one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    pub(crate) salt: u64,
    pub(crate) file: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) kind: Kind,
    pub(crate) ends_group: bool,
    pub(crate) place: Place,
    pub(crate) head_len: u32,
    /// Of the head and body.
    pub(crate) checksum: u32,
}

impl Header {
    fn tag(&self) -> u8 {
        self.kind as u8 | if self.ends_group { ENDS_GROUP } else { 0 }
    }

    fn check(&self, stamp: Stamp) -> u32 {
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let lengths = pair(self.place.len, self.head_len);
        let rest = pair(self.tag().into(), self.checksum);
        let hash = mix([stamp.salt, stamp.file, self.place.offset, lengths, rest]);
        if CHECKED { hash as u32 } else { 0 }
    }

    pub(crate) fn encode(&self, stamp: Stamp) -> [u8; HEADER_LEN] {
        let mut bytes = [self.tag(); HEADER_LEN];
        let words = [self.place.len, self.head_len, self.checksum, self.check(stamp)];
        bytes[1..].copy_from_slice(words.map(u32::to_be_bytes).as_flattened());
        bytes
    }

    /// The header that `bytes` start with, if it was written at `offset` of this very file.
    #[inline]
    pub(crate) fn decode(bytes: &[u8], stamp: Stamp, offset: u64) -> Option<Self> {
        let mut reader = Reader::new(bytes);
        let tag = reader.u8().ok()?;
        let header = Self {
            kind: Kind::decode(tag & !ENDS_GROUP)?,
            ends_group: tag & ENDS_GROUP != 0,
            place: Place { offset, len: reader.u32().ok()? },
            head_len: reader.u32().ok()?,
            checksum: reader.u32().ok()?,
        };
        let fits = header.place.len.checked_sub(HEADER_LEN as u32)? >= header.head_len;
        (fits && reader.u32().ok()? == header.check(stamp)).then_some(header)
    }
}
