//! What clients and brokers say to each other, whatever carries it.
//!
//! The types follow AMQP 0-9-1's methods, without its framing. A conversation goes:
//!
//! | broker | client |
//! |---|---|
//! | [`ConnectionEvent::Hello`] | [`ConnectionRequest::Login`] |
//! | [`ConnectionEvent::Welcome`] | [`ConnectionRequest::Open`] |
//! | [`ConnectionEvent::Opened`] | [`Call::OpenChannel`], then work |
//!
//! Whatever is marked as an extension is sent only if both ends have announced
//! [`Capabilities::extensions`].
//!
//! These types are exhaustive on purpose, so that a transport which spells them out stops compiling
//! when the protocol grows. One that uses their serde forms needs the same release at both ends.

pub mod arguments;
mod call;
mod event;
mod fault;
mod login;
mod request;

pub use call::{Binding, Call, Consume, Destination, ExchangeDeclaration, QueueDeclaration, Reply};
pub use event::{ConnectionEvent, Event, Notice, Terms};
pub use fault::{Fault, MethodId, ReplyCode};
pub use login::{Capabilities, Hello, Login, Welcome};
pub use request::{ConnectionRequest, Request, Verdict};

/// The number of a channel within its connection, from 1.
pub type ChannelNumber = u16;

/// The number of a delivery within its channel, from 1.
pub type DeliveryTag = u64;

/// How many bytes of messages Fairlane's client leaves unconfirmed, a larger single message
/// aside, each counted by [`weight`]. A broker that blocks publishers reads on through this
/// much, so that the acks behind them arrive.
pub const PUBLISH_WINDOW: usize = 4 << 20;

/// What a message counts for against windows and buffers: its bytes and its bookkeeping.
#[inline]
pub fn weight(message: &crate::Message) -> usize {
    message.as_bytes().len() + 64
}
