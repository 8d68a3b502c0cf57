//! Frames: a type, a channel, a length, a payload and an end marker.

use fairlane_core::protocol::{ChannelNumber, Fault, ReplyCode};

pub(crate) const METHOD: u8 = 1;
pub(crate) const HEADER: u8 = 2;
pub(crate) const BODY: u8 = 3;
pub(crate) const HEARTBEAT: u8 = 8;
pub(super) const END: u8 = 0xCE;

/// The bytes before the payload.
pub(super) const PREFIX_LEN: usize = 7;
/// The bytes around the payload.
pub(crate) const OVERHEAD: usize = PREFIX_LEN + 1;
/// The class, weight and body size that come before the properties in a content header.
pub(crate) const HEADER_PREFIX_LEN: usize = 12;
/// The only class whose methods carry content.
pub(crate) const BASIC_CLASS: u16 = 60;

/// The least that RabbitMQ lets `frame_max` be, and its value until it is negotiated.
pub(crate) const MIN_FRAME_MAX: u32 = 8 << 10;
/// The most that either end lets `frame_max` be.
pub(crate) const MAX_FRAME_MAX: u32 = 128 << 10;
/// The largest frame that a client accepts, whatever was agreed: a broker cannot split properties,
/// which another client may have sent in a larger frame and dead-lettering may have added to.
pub(crate) const MAX_INCOMING_FRAME: u32 = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub(crate) kind: u8,
    pub(crate) channel: ChannelNumber,
    pub(crate) payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Takes the first frame off `bytes`, if all of it is there.
    ///
    /// Like RabbitMQ, this lets the payload alone be `frame_max` long, because some clients forget
    /// to count the overhead. After an error, nobody can tell where the next frame starts.
    #[inline]
    pub(crate) fn split(bytes: &mut &'a [u8], frame_max: u32) -> Result<Option<Self>, Box<Fault>> {
        let Some((prefix, rest)) = bytes.split_first_chunk() else { return Ok(None) };
        let len = payload_len(prefix);
        if len > frame_max as usize {
            return Err(too_large(len, frame_max));
        }
        match rest.split_at_checked(len) {
            Some((payload, [END, rest @ ..])) => {
                *bytes = rest;
                let channel = u16::from_be_bytes([prefix[1], prefix[2]]);
                Ok(Some(Self { kind: prefix[0], channel, payload }))
            }
            Some((_, [end, ..])) => Err(bad_end(*end)),
            _ => Ok(None),
        }
    }
}

/// How long `unfinished`, the start of a frame, must grow before more can be said about it.
pub(crate) fn wanted_len(unfinished: &[u8]) -> usize {
    unfinished.first_chunk().map_or(PREFIX_LEN, |prefix| payload_len(prefix) + OVERHEAD)
}

#[inline]
fn payload_len(&[_, _, _, len @ ..]: &[u8; PREFIX_LEN]) -> usize {
    u32::from_be_bytes(len) as usize
}

#[inline]
pub(super) fn prefix(kind: u8, channel: ChannelNumber, payload_len: usize) -> [u8; PREFIX_LEN] {
    let ([high, low], [a, b, c, d]) = (channel.to_be_bytes(), (payload_len as u32).to_be_bytes());
    [kind, high, low, a, b, c, d]
}

#[cold]
fn too_large(len: usize, frame_max: u32) -> Box<Fault> {
    let text = format_args!("frame_too_large: {len} bytes, and frame_max is {frame_max}");
    Fault::new(ReplyCode::FRAME_ERROR, text).into()
}

#[cold]
fn bad_end(end: u8) -> Box<Fault> {
    let text = format_args!("a frame ends in {end:#04x}, not {END:#04x}");
    Fault::new(ReplyCode::FRAME_ERROR, text).into()
}
