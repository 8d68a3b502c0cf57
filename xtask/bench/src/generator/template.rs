//! A publish that is encoded once, and patched in place for each message.

use super::load::{Load, Properties};
use super::wire::{BODY, FrameWriter, HEADER, Value};

const CONTENT_TYPE: u16 = 1 << 15;
const HEADERS: u16 = 1 << 13;
const DELIVERY_MODE: u16 = 1 << 12;
const PRIORITY: u16 = 1 << 11;
const CORRELATION_ID: u16 = 1 << 10;
const MESSAGE_ID: u16 = 1 << 7;

/// The header that a headers exchange routes by.
pub(super) const TASK: (&str, Value<'_>) = ("task", Value::Text("images.resize"));
const TYPICAL_HEADERS: [(&str, Value<'_>); 5] = [
    ("lang", Value::Text("py")),
    ("origin", Value::Text("web-1")),
    TASK,
    ("retries", Value::Number(0)),
    ("tenant", Value::Text("acme")),
];
const ID: &str = "3f2b8c1e-7a54-4d09-b6e3-5c9a10000000";

/// The three frames of a publish, and the places where they differ between messages.
#[derive(Debug)]
pub(super) struct Template {
    pub(super) bytes: Vec<u8>,
    /// Each patch, and where the bytes that it changes end.
    patches: Vec<(usize, Patch)>,
}

/// How some bytes follow from a message's number.
#[derive(Clone, Copy, Debug)]
enum Patch {
    Number,
    /// Six hexadecimal digits of the number modulo this.
    Digits(u32),
    /// One byte of the number modulo this.
    Octet(u32),
    Delay {
        least: u32,
        spread: u32,
    },
}

impl Template {
    pub(super) fn new(load: &Load) -> Self {
        let mut template = Self { bytes: Vec::new(), patches: Vec::new() };
        template.write_method(load);
        template.write_header(load);
        template.write_body(load);
        template
    }

    fn write_method(&mut self, load: &Load) {
        let mut frame = FrameWriter::method(&mut self.bytes, 1, (60, 40));
        frame.short(0).short_text(load.route.exchange());
        frame.short_text(&load.route.routing_key(&load.queue(0)));
        if load.queues > 1 {
            self.patches.push((frame.position(), Patch::Digits(load.queues as u32)));
        }
        frame.octet(0);
    }

    fn write_header(&mut self, load: &Load) {
        let flags = match load.properties {
            Properties::None => 0,
            Properties::Typical => CONTENT_TYPE | HEADERS | CORRELATION_ID | MESSAGE_ID,
            Properties::Priorities(_) => PRIORITY,
            Properties::Keys(_) | Properties::Delays { .. } => HEADERS,
        } | if load.persistent { DELIVERY_MODE } else { 0 };
        let mut frame = FrameWriter::new(&mut self.bytes, HEADER, 1);
        frame.short(60).short(0).bytes(&(load.body_len as u64).to_be_bytes()).short(flags);
        let mut patch =
            |frame: &FrameWriter<'_>, patch| self.patches.push((frame.position(), patch));

        // The delivery mode lies between the properties of the two matches.
        match load.properties {
            Properties::Typical => _ = frame.short_text("application/json").table(&TYPICAL_HEADERS),
            Properties::Keys(count) => {
                patch(frame.table(&[("key", Value::Text("000000"))]), Patch::Digits(count));
            }
            Properties::Delays { least, spread } => {
                patch(
                    frame.table(&[("x-delay", Value::Number(0))]),
                    Patch::Delay { least, spread },
                );
            }
            Properties::None | Properties::Priorities(_) => {}
        }
        if load.persistent {
            frame.octet(2);
        }
        match load.properties {
            Properties::Typical => {
                patch(frame.short_text(ID), Patch::Digits(u32::MAX));
                patch(frame.short_text(ID), Patch::Digits(u32::MAX));
            }
            Properties::Priorities(count) => patch(frame.octet(0), Patch::Octet(count)),
            Properties::None | Properties::Keys(_) | Properties::Delays { .. } => {}
        }
    }

    /// A body starts and ends with its message's number.
    fn write_body(&mut self, load: &Load) {
        let mut frame = FrameWriter::new(&mut self.bytes, BODY, 1);
        self.patches.push((frame.position() + size_of::<u64>(), Patch::Number));
        frame.bytes(&vec![b'x'; load.body_len]);
        self.patches.push((frame.position(), Patch::Number));
    }

    /// Turns copies of the template into the messages numbered from `first`.
    pub(super) fn stamp(&self, copies: &mut [u8], first: u64) {
        for &(end, patch) in &self.patches {
            for (copy, number) in copies.chunks_exact_mut(self.bytes.len()).zip(first..) {
                patch.apply(&mut copy[..end], number);
            }
        }
    }
}

impl Patch {
    #[inline]
    fn apply(self, bytes: &mut [u8], number: u64) {
        /// A large odd factor, which scatters neighbouring numbers.
        const SCATTER: u32 = 0x9E37_79B1;
        match self {
            Self::Number => end_with(bytes, number.to_be_bytes()),
            Self::Digits(modulus) => {
                let value = number as u32 % modulus;
                let digit = |shift: u32| b"0123456789abcdef"[(value >> shift & 15) as usize];
                end_with(bytes, [20, 16, 12, 8, 4, 0].map(digit));
            }
            Self::Octet(modulus) => end_with(bytes, [(number as u32 % modulus) as u8]),
            Self::Delay { least, spread } => {
                let delay = least + (number as u32).wrapping_mul(SCATTER) % spread;
                end_with(bytes, delay.to_be_bytes());
            }
        }
    }
}

#[inline]
fn end_with<const N: usize>(bytes: &mut [u8], end: [u8; N]) {
    *bytes.last_chunk_mut().expect("a patch lies inside its template") = end;
}
