//! Frames without their bodies: a segment's summary, or a group on its way in or out.

use fairlane_core::encoding::Reader;

use super::{
    Decoded, Malformed,
    frame::{HEADER_LEN, Kind, Place},
    head, varint,
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry<'a> {
    pub(crate) kind: Kind,
    pub(crate) place: Place,
    pub(crate) head: &'a [u8],
}

impl Entry<'_> {
    /// The id of an item.
    #[inline]
    pub(crate) fn id(&self) -> Decoded<u64> {
        Ok(head::split_id(self.head)?.0)
    }
}

/// Entries in the order of their file. It is always well formed.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    bytes: Vec<u8>,
    end: u64,
}

impl Listing {
    /// Checks a summary: it lists items and nothing else.
    pub(crate) fn of_items(bytes: &[u8]) -> Decoded<Self> {
        let mut cursor = Cursor::default();
        while cursor.at < bytes.len() {
            let entry = cursor.decode(bytes)?;
            entry.id().ok().filter(|_| entry.kind.is_item()).ok_or(Malformed)?;
        }
        Ok(Self { bytes: bytes.to_vec(), end: cursor.end })
    }

    #[inline]
    pub(crate) fn push(&mut self, entry: Entry<'_>) {
        self.bytes.push(entry.kind as u8);
        varint::put(&mut self.bytes, entry.place.offset - self.end);
        varint::put(&mut self.bytes, entry.place.len.into());
        varint::put_bytes(&mut self.bytes, entry.head);
        self.end = entry.place.end();
    }

    pub(crate) fn clear(&mut self) {
        const KEPT_CAPACITY: usize = 1 << 20;
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_CAPACITY);
        self.end = 0;
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut cursor = Cursor::default();
        std::iter::from_fn(move || cursor.next(self))
    }

    /// The entries with their ids, for a listing of items.
    pub(crate) fn items(&self) -> impl Iterator<Item = (u64, Entry<'_>)> {
        self.iter().filter_map(|entry| Some((entry.id().ok()?, entry)))
    }
}

/// A position in a listing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    at: usize,
    end: u64,
}

impl Cursor {
    #[inline]
    pub(crate) fn next<'a>(&mut self, listing: &'a Listing) -> Option<Entry<'a>> {
        self.decode(&listing.bytes).ok()
    }

    #[inline]
    fn decode<'a>(&mut self, bytes: &'a [u8]) -> Decoded<Entry<'a>> {
        let reader = &mut Reader::new(&bytes[self.at..]);
        let kind = Kind::decode(reader.u8()?).ok_or(Malformed)?;
        let offset = self.end.checked_add(varint::get(reader)?).ok_or(Malformed)?;
        let place = Place { offset, len: varint::get(reader)? };
        let head = varint::get_bytes(reader)?;
        if (place.len as usize) < HEADER_LEN + head.len() {
            return Err(Malformed);
        }
        *self = Self { at: bytes.len() - reader.rest().len(), end: place.end() };
        Ok(Entry { kind, place, head })
    }
}
