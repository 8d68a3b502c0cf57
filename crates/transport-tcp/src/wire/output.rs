//! Frames that wait to be written.

use std::{collections::VecDeque, io::IoSlice, ops::Range};

use fairlane_core::{Message, Parts, encoding::EncodingError, protocol::ChannelNumber};

use super::{
    frame::{self, BASIC_CLASS, END, HEADER_PREFIX_LEN, OVERHEAD, PREFIX_LEN},
    method::Method,
};

/// From this size on, a piece of a body is written from its message, not copied.
const SPLICE_FROM: usize = 16 << 10;
/// How much is gathered for one write: bytes that were copied, and bytes in all.
const COPIED_LIMIT: usize = 96 << 10;
const TOTAL_LIMIT: usize = 512 << 10;

/// Encoded frames in order: small things in one buffer, and large bodies spliced in between.
#[derive(Default)]
pub(crate) struct Output {
    bytes: Vec<u8>,
    /// How many of `bytes` have been written.
    written: usize,
    splices: VecDeque<Splice>,
    /// The unwritten bytes of all the splices.
    spliced_len: usize,
}

/// A range of a message's body, which goes just before `bytes[at]`.
struct Splice {
    at: usize,
    message: Message,
    range: Range<usize>,
}

impl Output {
    /// Appends bytes that are not a frame.
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub(crate) fn heartbeat(&mut self) {
        self.bytes.extend_from_slice(&frame::prefix(frame::HEARTBEAT, 0, 0));
        self.bytes.push(END);
    }

    /// Appends a method frame, or nothing if a field cannot be encoded.
    #[inline(always)]
    pub(crate) fn method<'a, M: Method<'a>>(
        &mut self,
        channel: ChannelNumber,
        method: M,
    ) -> Result<(), EncodingError> {
        let start = self.bytes.len();
        let mut head = [0; PREFIX_LEN + 4];
        head[PREFIX_LEN..][..2].copy_from_slice(&M::ID.class.to_be_bytes());
        head[PREFIX_LEN..][2..].copy_from_slice(&M::ID.method.to_be_bytes());
        self.bytes.extend_from_slice(&head);
        method.encode(&mut self.bytes).inspect_err(|_| self.bytes.truncate(start))?;
        let prefix = frame::prefix(frame::METHOD, channel, self.bytes.len() - start - PREFIX_LEN);
        self.bytes[start..start + PREFIX_LEN].copy_from_slice(&prefix);
        self.bytes.push(END);
        Ok(())
    }

    /// Appends the method that `announce` makes of an exchange and a key, and then the content.
    ///
    /// Properties cannot be split, so they go in one frame even if that exceeds `frame_max`, as
    /// they do from RabbitMQ.
    #[inline]
    pub(crate) fn message<'a, M: Method<'a>>(
        &mut self,
        channel: ChannelNumber,
        message: &'a Message,
        frame_max: u32,
        announce: impl FnOnce(&'a [u8], &'a [u8]) -> M,
    ) -> Result<(), EncodingError> {
        let Parts { exchange, routing_key, properties, body } = message.parts();
        self.method(channel, announce(exchange, routing_key))?;
        self.content_header(channel, properties, body.len());
        let mut start = 0;
        while start < body.len() {
            let range = start..body.len().min(start + frame_max as usize - OVERHEAD);
            start = range.end;
            self.bytes.extend_from_slice(&frame::prefix(frame::BODY, channel, range.len()));
            match range.len() < SPLICE_FROM && self.bytes.len() < COPIED_LIMIT + SPLICE_FROM {
                true => self.bytes.extend_from_slice(&body[range]),
                false => self.splice(message, range),
            }
            self.bytes.push(END);
        }
        Ok(())
    }

    #[inline]
    fn content_header(&mut self, channel: ChannelNumber, properties: &[u8], body_len: usize) {
        let prefix = frame::prefix(frame::HEADER, channel, HEADER_PREFIX_LEN + properties.len());
        let mut head = [0; PREFIX_LEN + HEADER_PREFIX_LEN];
        head[..PREFIX_LEN].copy_from_slice(&prefix);
        head[PREFIX_LEN..][..2].copy_from_slice(&BASIC_CLASS.to_be_bytes());
        head[PREFIX_LEN..][4..].copy_from_slice(&(body_len as u64).to_be_bytes());
        self.bytes.extend_from_slice(&head);
        self.bytes.extend_from_slice(properties);
        self.bytes.push(END);
    }

    fn splice(&mut self, message: &Message, range: Range<usize>) {
        self.spliced_len += range.len();
        self.splices.push_back(Splice { at: self.bytes.len(), message: message.clone(), range });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Whether enough has been gathered for one write.
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.bytes.len() >= COPIED_LIMIT || self.bytes.len() + self.spliced_len >= TOTAL_LIMIT
    }

    /// All that is unwritten, if it lies in one piece.
    pub(crate) fn contiguous(&self) -> Option<&[u8]> {
        self.splices.is_empty().then(|| &self.bytes[self.written..])
    }

    /// Fills `slots` with the first of the unwritten pieces, and returns how many it filled.
    pub(crate) fn gather<'a>(&'a self, slots: &mut [IoSlice<'a>]) -> usize {
        let mut from = self.written;
        let spliced = self.splices.iter().flat_map(|splice| {
            let before = &self.bytes[std::mem::replace(&mut from, splice.at)..splice.at];
            [before, &splice.message.body()[splice.range.clone()]]
        });
        let last = &self.bytes[self.splices.back().map_or(self.written, |splice| splice.at)..];
        let pieces = spliced.chain([last]).filter(|piece| !piece.is_empty());
        slots.iter_mut().zip(pieces).map(|(slot, piece)| *slot = IoSlice::new(piece)).count()
    }

    /// Forgets the first `len` unwritten bytes.
    pub(crate) fn advance(&mut self, mut len: usize) {
        while let Some(splice) = self.splices.front_mut() {
            let copied = len.min(splice.at - self.written);
            let spliced = splice.range.len().min(len - copied);
            self.written += copied;
            self.spliced_len -= spliced;
            splice.range.start += spliced;
            len -= copied + spliced;
            if !splice.range.is_empty() {
                return;
            }
            self.splices.pop_front();
        }
        self.written += len;
        if self.written == self.bytes.len() {
            self.bytes.clear();
            self.written = 0;
        }
    }
}
