//! What can go wrong in either direction.

use std::{fmt, io};

use fairlane_core::{
    encoding::EncodingError,
    link::LinkError,
    protocol::{Fault, MethodId, ReplyCode},
};

use crate::wire::{
    Text,
    frame::{self, Frame},
};

/// The outcome of reading what a peer sent.
pub(crate) type Received<T> = Result<T, Box<Fault>>;

#[cold]
pub(super) fn fault(code: ReplyCode, during: MethodId, why: impl fmt::Display) -> Box<Fault> {
    Box::new(Fault::new(code, why).during(during))
}

/// The fault for a frame that has no place where it is, or is of no known type.
#[cold]
pub(super) fn misplaced(frame: Frame<'_>) -> Box<Fault> {
    let Frame { kind, channel, payload } = frame;
    let (code, problem) = match (kind, payload) {
        (frame::METHOD | frame::HEADER | frame::BODY, _) | (frame::HEARTBEAT, []) => {
            (ReplyCode::UNEXPECTED_FRAME, "unexpected")
        }
        _ => (ReplyCode::FRAME_ERROR, "unknown"),
    };
    let why = format_args!("{problem} frame of type {kind} on channel {channel}");
    fault(code, MethodId::default(), why)
}

/// The reason that a `connection.close` or `channel.close` gives.
pub(super) fn reason(code: u16, text: Text, class: u16, method: u16) -> Fault {
    Fault { code: ReplyCode(code), text: text.0, method: MethodId { class, method } }
}

/// The fields of a `connection.close` or `channel.close` that gives `fault` as its reason.
pub(super) fn close_fields(fault: &Fault) -> (u16, Text, u16, u16) {
    (fault.code.0, Text(fault.text.clone()), fault.method.class, fault.method.method)
}

/// Why an item cannot be put on the wire.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unsendable {
    #[error(transparent)]
    Encoding(#[from] EncodingError),
    #[error("the broker does not have Fairlane's extensions")]
    NoExtensions,
    #[error("the broker offers none of the chosen ways to log in")]
    NoMechanism,
    #[error("AMQP cannot leave out the reply to method {}.{}", .0.class, .0.method)]
    NeedsReply(MethodId),
    #[error("AMQP has no plain reply to method {}.{}", .0.class, .0.method)]
    NoPlainReply(MethodId),
    #[error("a refusal is made by a link, and cannot be sent over one")]
    Refusal,
}

impl From<Unsendable> for LinkError {
    fn from(error: Unsendable) -> Self {
        io::Error::new(io::ErrorKind::InvalidInput, error).into()
    }
}
