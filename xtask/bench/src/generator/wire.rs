//! Just enough AMQP framing for the generator, independent of the codec that it measures.

use anyhow::{Result, ensure};

pub(super) const METHOD: u8 = 1;
pub(super) const HEADER: u8 = 2;
pub(super) const BODY: u8 = 3;
pub(super) const END: u8 = 0xCE;
/// The frame's kind, channel and size.
const PREFIX_LEN: usize = 7;

/// A method's class and its number in the class.
pub(super) type MethodId = (u16, u16);

/// A frame, borrowed from a read buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame<'a> {
    pub(super) kind: u8,
    pub(super) channel: u16,
    pub(super) payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Takes the first frame off `bytes`, if all of it is there.
    #[inline]
    pub(super) fn take(bytes: &mut &'a [u8]) -> Result<Option<Self>> {
        let Some((&[kind, high, low, size @ ..], rest)) = bytes.split_first_chunk::<PREFIX_LEN>()
        else {
            return Ok(None);
        };
        let size = u32::from_be_bytes(size) as usize;
        let Some((payload, [end, rest @ ..])) = rest.split_at_checked(size) else {
            return Ok(None);
        };
        ensure!(*end == END, "a frame ends in {end:#x}");
        *bytes = rest;
        Ok(Some(Self { kind, channel: u16::from_be_bytes([high, low]), payload }))
    }

    /// The method and its arguments, if this is a method frame.
    #[inline]
    pub(super) fn method(&self) -> Option<(MethodId, &'a [u8])> {
        let (&[a, b, c, d], arguments) = self.payload.split_first_chunk()?;
        let id = (u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d]));
        (self.kind == METHOD).then_some((id, arguments))
    }
}

/// A value in a table of arguments or headers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    Number(u32),
    Text(&'a str),
}

/// Appends one frame to a buffer, field by field. Dropping it closes the frame.
#[derive(Debug)]
pub(super) struct FrameWriter<'a> {
    out: &'a mut Vec<u8>,
    payload_start: usize,
}

impl<'a> FrameWriter<'a> {
    pub(super) fn new(out: &'a mut Vec<u8>, kind: u8, channel: u16) -> Self {
        let payload_start = out.len() + PREFIX_LEN;
        let mut frame = Self { out, payload_start };
        frame.octet(kind).short(channel).long(0);
        frame
    }

    pub(super) fn method(out: &'a mut Vec<u8>, channel: u16, (class, method): MethodId) -> Self {
        let mut frame = Self::new(out, METHOD, channel);
        frame.short(class).short(method);
        frame
    }

    /// How much the whole buffer holds so far.
    pub(super) fn position(&self) -> usize {
        self.out.len()
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.out.extend_from_slice(bytes);
        self
    }

    pub(super) fn octet(&mut self, value: u8) -> &mut Self {
        self.bytes(&[value])
    }

    pub(super) fn short(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    pub(super) fn long(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    pub(super) fn short_text(&mut self, text: &str) -> &mut Self {
        self.octet(text.len() as u8).bytes(text.as_bytes())
    }

    pub(super) fn long_text(&mut self, text: &str) -> &mut Self {
        self.long(text.len() as u32).bytes(text.as_bytes())
    }

    pub(super) fn table(&mut self, fields: &[(&str, Value<'_>)]) -> &mut Self {
        let start = self.long(0).position();
        for &(name, value) in fields {
            match value {
                Value::Number(number) => self.short_text(name).octet(b'I').long(number),
                Value::Text(text) => self.short_text(name).octet(b'S').long_text(text),
            };
        }
        self.fill_in_size(start);
        self
    }

    /// Writes how much has followed `start` into the four bytes before it.
    fn fill_in_size(&mut self, start: usize) {
        let size = (self.out.len() - start) as u32;
        self.out[start - 4..start].copy_from_slice(&size.to_be_bytes());
    }
}

impl Drop for FrameWriter<'_> {
    fn drop(&mut self) {
        self.fill_in_size(self.payload_start);
        self.out.push(END);
    }
}
