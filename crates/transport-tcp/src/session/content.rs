//! Putting a message together from its method, header and body frames.

use std::borrow::Cow;

use fairlane_core::{
    Message,
    encoding::EncodingError,
    protocol::{Fault, MethodId, ReplyCode},
};

use super::fault::{Received, fault, misplaced};
use crate::wire::frame::{self, BASIC_CLASS, Frame, HEADER_PREFIX_LEN};

/// A message whose frames are arriving.
///
/// It borrows from the read buffer, and copies only if it must outlast that.
pub(crate) struct Content<'a, E> {
    pub(super) envelope: E,
    method: MethodId,
    exchange: Cow<'a, [u8]>,
    key: Cow<'a, [u8]>,
    properties: Cow<'a, [u8]>,
    /// The body frames so far, unless the first is all of it.
    body: Vec<u8>,
    awaits: Awaits,
    /// How many bytes of the body are still to come.
    missing: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Awaits {
    Header,
    Body,
    /// The body of a message that has been refused.
    Waste,
}

/// What a frame did for a message.
pub(super) enum Progress {
    Unfinished,
    Finished(Message),
    /// The message is over a limit. What is left of its body will be skipped.
    Refused(Box<Fault>),
}

impl<'a, E> Content<'a, E> {
    #[inline]
    pub(super) fn new(method: MethodId, envelope: E, exchange: &'a [u8], key: &'a [u8]) -> Self {
        Self {
            envelope,
            method,
            exchange: exchange.into(),
            key: key.into(),
            properties: Cow::Borrowed(&[]),
            body: Vec::new(),
            awaits: Awaits::Header,
            missing: 0,
        }
    }

    /// Takes the next frame of the message's channel.
    #[inline(always)]
    pub(super) fn add(&mut self, frame: Frame<'a>, max_size: usize) -> Received<Progress> {
        let piece = match (self.awaits, frame.kind) {
            (Awaits::Header, frame::HEADER) => {
                self.read_header(frame.payload)?;
                if self.missing > max_size as u64 {
                    let size = self.missing;
                    return Ok(self.refuse(format_args!(
                        "message size {size} is larger than configured max size {max_size}"
                    )));
                }
                &[]
            }
            (Awaits::Body | Awaits::Waste, frame::BODY) => {
                let overrun = || self.malformed("a body is longer than its header says");
                let missing = self.missing.checked_sub(frame.payload.len() as u64);
                self.missing = missing.ok_or_else(overrun)?;
                frame.payload
            }
            (Awaits::Header, frame::METHOD | frame::BODY) => {
                return Err(self.expected("a content header"));
            }
            (_, frame::METHOD | frame::HEADER) => return Err(self.expected("a content body")),
            _ => return Err(misplaced(frame)),
        };
        if self.is_refused() {
            return Ok(Progress::Unfinished);
        }
        if self.missing > 0 || !self.body.is_empty() {
            self.body.extend_from_slice(piece);
        }
        if self.missing > 0 {
            return Ok(Progress::Unfinished);
        }
        let body = if self.body.is_empty() { piece } else { &self.body };
        match Message::new(&*self.exchange, &*self.key, &self.properties, body) {
            Ok(message) => Ok(Progress::Finished(message)),
            Err(error @ EncodingError::TooDeep(_)) => Ok(self.refuse(error)),
            Err(error) => Err(self.malformed(format_args!("bad properties: {error}"))),
        }
    }

    #[inline]
    fn read_header(&mut self, payload: &'a [u8]) -> Received<()> {
        let Some((&[a, b, c, d, size @ ..], properties)) =
            payload.split_first_chunk::<HEADER_PREFIX_LEN>()
        else {
            return Err(self.malformed("a content header is too short"));
        };
        if (u16::from_be_bytes([a, b]), [c, d]) != (BASIC_CLASS, [0, 0]) {
            return Err(self.expected("a content header of class 60 and weight 0"));
        }
        self.properties = properties.into();
        self.missing = u64::from_be_bytes(size);
        self.awaits = Awaits::Body;
        Ok(())
    }

    #[inline]
    pub(super) fn is_refused(&self) -> bool {
        self.awaits == Awaits::Waste
    }

    /// Whether it was refused, and all of it has been skipped.
    #[inline]
    pub(super) fn is_skipped(&self) -> bool {
        self.is_refused() && self.missing == 0
    }

    /// How many bytes it takes to keep this.
    pub(super) fn weight(&self) -> usize {
        let parts = [&*self.exchange, &self.key, &self.properties, &self.body];
        size_of::<Self>() + parts.iter().map(|part| part.len()).sum::<usize>()
    }

    pub(super) fn into_owned(self) -> Content<'static, E> {
        Content {
            exchange: self.exchange.into_owned().into(),
            key: self.key.into_owned().into(),
            properties: self.properties.into_owned().into(),
            envelope: self.envelope,
            method: self.method,
            body: self.body,
            awaits: self.awaits,
            missing: self.missing,
        }
    }

    #[cold]
    fn refuse(&mut self, why: impl std::fmt::Display) -> Progress {
        self.awaits = Awaits::Waste;
        Progress::Refused(fault(ReplyCode::PRECONDITION_FAILED, self.method, why))
    }

    fn malformed(&self, why: impl std::fmt::Display) -> Box<Fault> {
        fault(ReplyCode::FRAME_ERROR, self.method, why)
    }

    fn expected(&self, what: &str) -> Box<Fault> {
        let why = format_args!("expected {what}, got another frame instead");
        fault(ReplyCode::UNEXPECTED_FRAME, self.method, why)
    }
}
