//! What a broker sends.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    ChannelNumber, DeliveryTag,
    call::Reply,
    fault::Fault,
    login::{Hello, Welcome},
};
use crate::{Message, Name};

/// One thing that a broker tells a client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// A message for a consumer.
    Deliver {
        /// The consumer's channel.
        channel: ChannelNumber,
        /// The consumer's tag.
        consumer: Name,
        /// What to settle it by.
        tag: DeliveryTag,
        /// Whether it may have been delivered before.
        redelivered: bool,
        /// The message.
        message: Message,
    },
    /// The outcome of publishes on a channel with confirms.
    Confirm {
        /// The channel.
        channel: ChannelNumber,
        /// Which publish, counted from 1 since confirms were turned on.
        sequence: u64,
        /// Whether all earlier unconfirmed publishes are meant too.
        multiple: bool,
        /// Whether the broker has taken responsibility (`basic.ack`) or refuses to (`basic.nack`).
        accepted: bool,
    },
    /// A mandatory message that no queue took. It comes before its confirm.
    Return {
        /// The channel that it was published on.
        channel: ChannelNumber,
        /// The message.
        message: Message,
    },
    /// The answer to the channel's oldest unanswered call.
    Reply {
        /// The channel.
        channel: ChannelNumber,
        /// The answer.
        reply: Box<Reply>,
    },
    /// Something about a channel that was not asked for.
    Notice {
        /// The channel.
        channel: ChannelNumber,
        /// What happened.
        notice: Box<Notice>,
    },
    /// Concerns the connection as a whole.
    Connection(Box<ConnectionEvent>),
}

impl From<ConnectionEvent> for Event {
    fn from(event: ConnectionEvent) -> Self {
        Self::Connection(Box::new(event))
    }
}

/// Something about a channel that was not asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Notice {
    /// The broker has closed the channel, and ignores it until
    /// [`Call::CloseChannelOk`](super::Call::CloseChannelOk).
    Closed(Fault),
    /// The consumer with this tag has been cancelled, because its queue is gone.
    Cancelled(Name),
    /// Extension: what a consumer's queue does for it. It comes just before
    /// [`Reply::Consuming`].
    Terms {
        /// The consumer's tag.
        consumer: Name,
        /// What its queue does.
        terms: Terms,
    },
    /// Extension: asks a consumer to [release](super::Verdict::Release) deliveries that it has
    /// not started, newest first.
    Reclaim {
        /// The consumer's tag.
        consumer: Name,
        /// The most that it should release.
        count: u32,
    },
}

/// What a queue does with the deliveries of one consumer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// How long a delivery may stay unsettled, unless it is extended.
    pub timeout: Option<Duration>,
    /// How many failed attempts a message may have had and still be delivered.
    pub delivery_limit: Option<u32>,
    /// Whether rejected messages are dead-lettered, and not discarded.
    pub dead_letters: bool,
    /// Whether failed messages wait before they are tried again.
    pub backs_off: bool,
}

/// An event that concerns the connection as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConnectionEvent {
    /// Asks the client to log in.
    Hello(Hello),
    /// The login was good.
    Welcome(Welcome),
    /// The client is in its virtual host.
    Opened,
    /// The new secret was good.
    SecretUpdated,
    /// Publishers should wait, for this reason.
    Blocked(String),
    /// Publishers may go on.
    Unblocked,
    /// The broker is closing the connection, and waits briefly for
    /// [`CloseOk`](super::ConnectionRequest::CloseOk).
    Close(Fault),
    /// Answers the client's close.
    CloseOk,
}
