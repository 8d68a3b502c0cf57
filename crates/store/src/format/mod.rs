//! The bytes of a journal, as `docs/journal.md` describes them. Nothing here touches a disk.

pub(crate) mod checkpoint;
pub(crate) mod frame;
pub(crate) mod head;
pub(crate) mod listing;
mod varint;

use fairlane_core::encoding::EncodingError;

/// Bytes that passed their checksum and still make no sense.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Malformed;

impl From<EncodingError> for Malformed {
    fn from(_: EncodingError) -> Self {
        Self
    }
}

pub(crate) type Decoded<T> = Result<T, Malformed>;
