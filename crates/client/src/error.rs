//! What can go wrong.

use std::{borrow::Cow, sync::Arc};

use fairlane_core::{
    Message, Name,
    encoding::EncodingError,
    link::LinkError,
    protocol::{Fault, ReplyCode},
};

/// The result of anything that the client does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the client could not do something.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No broker could be reached.
    #[error("cannot reach the broker: {0}; check its address, and that it is running")]
    Connect(LinkError),
    /// The connection broke.
    #[error("the connection to the broker was lost: {0}")]
    Disconnected(LinkError),
    /// The broker refused a request or a login, or closed the channel or the connection.
    #[error("the broker said: {0}")]
    Broker(Box<Fault>),
    /// No queue took this message.
    #[error(
        "no queue took the message for exchange {:?} with routing key {:?}; declare or bind one",
        String::from_utf8_lossy(.0.exchange()),
        String::from_utf8_lossy(.0.routing_key())
    )]
    Unroutable(Message),
    /// The broker would not take the message, usually because its queue is full.
    #[error("the broker would not take the message; its queue may be full, so try again later")]
    Nacked,
    /// A publish or a commit was cut off by this error. It may or may not have taken effect.
    #[error("outcome unknown, so sending it again may make a duplicate: {0}")]
    OutcomeUnknown(Box<Error>),
    /// The broker cancelled a consumer of this queue.
    #[error("the broker cancelled the consumer, because queue {0:?} is gone")]
    Cancelled(Name),
    /// A transaction settles a delivery from before a reconnect, so none of it was sent.
    #[error("the transaction was not sent: one of its deliveries has gone back to its queue")]
    StaleTransaction,
    /// The client has been closed.
    #[error("the client is closed")]
    Closed,
    /// An answer did not come in time.
    #[error("timed out waiting for {0}")]
    TimedOut(&'static str),
    /// This broker cannot do what was asked. Fairlane's can.
    #[error("this broker does not support {0}; leave it out, or use a Fairlane broker")]
    Unsupported(&'static str),
    /// Every channel that the connection may have is in use.
    #[error("all {0} channels are in use; let consumers share a `Channel`, or connect again")]
    TooManyChannels(u16),
    /// What was asked makes no sense, for this reason.
    #[error("{0}")]
    Invalid(Cow<'static, str>),
    /// A name, header or argument is too long or too deep. Nothing was sent.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
    /// A payload could not be turned into its type, or the other way.
    #[error("the payload does not fit its type: {0}")]
    Payload(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// The broker's reply code, if the broker caused this error.
    pub fn code(&self) -> Option<ReplyCode> {
        match self {
            Self::Broker(fault) => Some(fault.code),
            Self::Unroutable(_) => Some(ReplyCode::NO_ROUTE),
            Self::OutcomeUnknown(cause) => cause.code(),
            _ => None,
        }
    }

    /// Whether it is only that the connection went away, through no fault of the request.
    pub(crate) fn is_connection_loss(&self) -> bool {
        matches!(self, Self::Disconnected(_)) || self.code() == Some(ReplyCode::CONNECTION_FORCED)
    }

    pub(crate) fn invalid(why: &'static str) -> Self {
        Self::Invalid(why.into())
    }

    /// The broker sent something that does not belong at this point.
    pub(crate) fn unexpected(what: &str) -> Self {
        let fault = Fault::new(ReplyCode::COMMAND_INVALID, format_args!("unexpected {what}"));
        Self::Disconnected(LinkError::Protocol(Box::new(fault)))
    }

    pub(crate) fn outcome_unknown(&self) -> Self {
        Self::OutcomeUnknown(Box::new(self.clone()))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Broker(Box::new(fault))
    }
}

#[cfg(feature = "json")]
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Payload(Arc::new(error))
    }
}
