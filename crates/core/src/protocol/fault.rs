//! The reasons that close a channel or a connection.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a channel or connection is closed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// The kind of fault.
    pub code: ReplyCode,
    /// An explanation for people. AMQP carries its first 255 bytes.
    pub text: String,
    /// The request at fault, or zeros.
    pub method: MethodId,
}

impl Fault {
    /// A fault whose text starts with the name of its code, as RabbitMQ's do.
    #[cold]
    pub fn new(code: ReplyCode, explanation: impl fmt::Display) -> Self {
        Self { code, text: format!("{} - {explanation}", code.name()), method: MethodId::default() }
    }

    /// The reason for a close when nothing is wrong.
    pub fn goodbye() -> Self {
        Self { code: ReplyCode::SUCCESS, text: "Goodbye".into(), method: MethodId::default() }
    }

    /// Names the request at fault.
    #[must_use]
    pub fn during(self, method: MethodId) -> Self {
        Self { method, ..self }
    }
}

impl fmt::Display for Fault {
    /// Control characters are escaped, because the text may be a peer's.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.code.0)?;
        self.text.chars().try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

impl std::error::Error for Fault {}

/// The numbers by which AMQP names a method. Frameworks classify errors by them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MethodId {
    /// The class id.
    pub class: u16,
    /// The method id within the class.
    pub method: u16,
}

impl MethodId {
    /// `connection.open`
    pub const OPEN: Self = Self { class: 10, method: 40 };
    /// `basic.publish`
    pub const PUBLISH: Self = Self { class: 60, method: 40 };
    /// `basic.ack`
    pub const ACK: Self = Self { class: 60, method: 80 };
    /// `basic.reject`
    pub const REJECT: Self = Self { class: 60, method: 90 };
    /// `basic.nack`
    pub const NACK: Self = Self { class: 60, method: 120 };
}

/// An AMQP reply code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ReplyCode(pub u16);

macro_rules! reply_codes {
    ($($(#[$doc:meta])* $name:ident = $code:literal;)*) => {
        impl ReplyCode {
            $($(#[$doc])* pub const $name: Self = Self($code);)*

            /// The code's name in the specification.
            pub fn name(self) -> &'static str {
                match self.0 {
                    $($code => stringify!($name),)*
                    _ => "UNKNOWN",
                }
            }
        }
    };
}

reply_codes! {
    /// Nothing is wrong.
    SUCCESS = 200;
    /// No queue took a mandatory message.
    NO_ROUTE = 312;
    /// The broker is stopping, or an operator closed the connection.
    CONNECTION_FORCED = 320;
    /// The login or a permission was refused.
    ACCESS_REFUSED = 403;
    /// There is no such queue or exchange.
    NOT_FOUND = 404;
    /// The queue is exclusive to another connection.
    RESOURCE_LOCKED = 405;
    /// The request does not fit what is there, or is over a limit.
    PRECONDITION_FAILED = 406;
    /// A frame is malformed or too large.
    FRAME_ERROR = 501;
    /// A field holds an illegal value.
    SYNTAX_ERROR = 502;
    /// The request makes no sense at this point.
    COMMAND_INVALID = 503;
    /// The channel is not open, or is already.
    CHANNEL_ERROR = 504;
    /// A frame came out of order.
    UNEXPECTED_FRAME = 505;
    /// The broker lacks the resources.
    RESOURCE_ERROR = 506;
    /// The request is forbidden.
    NOT_ALLOWED = 530;
    /// The request is part of AMQP, but not of this broker.
    NOT_IMPLEMENTED = 540;
    /// The broker has failed.
    INTERNAL_ERROR = 541;
}

impl ReplyCode {
    /// Whether a fault of this kind on a channel closes the whole connection.
    pub fn closes_connection(self) -> bool {
        !matches!(self.0, 311..=313 | 403..=406)
    }
}
