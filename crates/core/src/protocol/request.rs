//! What a client sends.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ChannelNumber, DeliveryTag, call::Call, fault::Fault, login::Login};
use crate::{Message, Name, access::Secret};

/// One thing that a client asks of a broker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[repr(u8)] // A plain tag is quicker to read than one that is packed into a field.
pub enum Request {
    /// Routes a message.
    Publish {
        /// The channel to publish on.
        channel: ChannelNumber,
        /// Whether to return the message if no queue takes it.
        mandatory: bool,
        /// The message, with its address.
        message: Message,
    },
    /// Says what became of a delivery.
    Settle {
        /// The channel that it arrived on.
        channel: ChannelNumber,
        /// Whether all earlier deliveries are meant too; with tag 0, all of them.
        multiple: bool,
        /// Which delivery.
        tag: DeliveryTag,
        /// What became of it.
        verdict: Verdict,
    },
    /// Extension: work on a delivery has started or goes on, so its deadline is `by` from now.
    ///
    /// It is harmless if the delivery has no deadline or is no longer unacked.
    Extend {
        /// The channel that it arrived on.
        channel: ChannelNumber,
        /// Which delivery.
        tag: DeliveryTag,
        /// How much longer the work may take.
        by: Duration,
    },
    /// Anything else on a channel. Replies come in the order of their calls.
    Call {
        /// The channel.
        channel: ChannelNumber,
        /// Whether the reply is left out.
        no_wait: bool,
        /// What is asked.
        call: Box<Call>,
    },
    /// Made up by a link, in place of a publish that it would not read, such as an oversized one.
    /// The broker closes the channel with the fault.
    Refused {
        /// The channel of the publish.
        channel: ChannelNumber,
        /// What was wrong.
        fault: Box<Fault>,
    },
    /// Concerns the connection as a whole.
    Connection(Box<ConnectionRequest>),
}

impl Request {
    /// A call that wants its reply.
    pub fn call(channel: ChannelNumber, call: Call) -> Self {
        Self::Call { channel, no_wait: false, call: Box::new(call) }
    }
}

impl From<ConnectionRequest> for Request {
    fn from(request: ConnectionRequest) -> Self {
        Self::Connection(Box::new(request))
    }
}

/// A request that concerns the connection as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConnectionRequest {
    /// Logs in.
    Login(Login),
    /// Enters a virtual host (`connection.tune-ok` and `connection.open`).
    Open {
        /// The virtual host's name.
        virtual_host: Name,
        /// The highest channel number that the client will use.
        channel_max: u16,
    },
    /// Offers a new password or token for the same user.
    UpdateSecret(Secret),
    /// Ends the connection, with [`Fault::goodbye`] if nothing is wrong.
    Close(Fault),
    /// Answers the broker's close.
    CloseOk,
}

/// What a worker says of a delivery.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Verdict {
    /// It is done (`basic.ack`).
    Ack,
    /// It failed and should be tried again (`basic.reject` with requeue). With `multiple`, AMQP
    /// can only say [`Return`](Self::Return).
    Fail,
    /// It should be tried again (`basic.nack` with requeue). This counts as an attempt too.
    Return,
    /// It should be dead-lettered (`basic.reject` without requeue; `basic.nack` with `multiple`).
    Reject,
    /// Extension: it was never started, and goes back without counting as an attempt.
    Release,
    /// Extension: it failed and should be tried again after this long.
    RetryAfter(Duration),
    /// Extension: it should be dead-lettered, and the dead letter should show this reason.
    RejectBecause(Box<str>),
}
