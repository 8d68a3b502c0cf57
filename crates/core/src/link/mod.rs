//! The pipe between a client and a broker.

mod adapter;
#[cfg(feature = "link-suite")]
pub mod suite;
mod weight;

use std::{
    fmt, io,
    net::SocketAddr,
    sync::Arc,
    task::{Context, Poll},
};

use async_trait::async_trait;

pub use adapter::BatchLink;
pub use weight::{Weighed, fill};

use crate::protocol::{Event, Fault, Request};

/// One end of a full-duplex, ordered pipe that sends `Out` and receives `In`, in batches.
///
/// One task owns a link and polls both directions. Nothing is held across polls except in the
/// link and in the caller's batches, so giving up on a poll loses nothing. A link that has
/// failed may be polled again, and must not panic then.
pub trait Link<Out, In>: Send {
    /// Takes items from the front of `batch` for as long as there is room, and moves them on.
    ///
    /// `Ready(Ok)` means that `batch` is empty and nothing waits inside the link. `Pending` is
    /// how a full link pushes back. The owner calls this every time it is woken, with an empty
    /// batch too, so a link can send heartbeats from here.
    fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        batch: &mut Vec<Out>,
    ) -> Poll<Result<(), LinkError>>;

    /// Appends at least one item to `batch`, and no more than can be handled in about a
    /// millisecond.
    ///
    /// Everything that arrived before an error is handed over before the error is. A link judges
    /// its peer silent only here, so an owner that stops reading suspends that check.
    fn poll_recv(
        &mut self,
        cx: &mut Context<'_>,
        batch: &mut Vec<In>,
    ) -> Poll<Result<(), LinkError>>;

    /// Ends the link once what it has taken is on its way. Dropping a link ends it at once.
    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), LinkError>>;

    /// Where the other end is.
    fn peer(&self) -> Peer {
        Peer::Unknown
    }

    /// The longest encoded properties that a message can be sent with, once logged in.
    fn max_properties_len(&self) -> usize {
        usize::MAX
    }
}

/// The end of a link that a client holds.
pub type ClientLink = Box<dyn Link<Request, Event>>;

/// The end of a link that a broker holds.
pub type BrokerLink = Box<dyn Link<Event, Request>>;

impl<Out, In> fmt::Debug for dyn Link<Out, In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Link").field(&self.peer()).finish()
    }
}

/// Where the other end of a link is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Peer {
    /// In this process.
    InProcess,
    /// In another process on this machine, as over a Unix socket.
    Local,
    /// At a network address.
    Socket(SocketAddr),
    /// The link does not say.
    Unknown,
}

impl Peer {
    /// Whether the peer is known to be on this machine.
    pub fn is_local(self) -> bool {
        match self {
            Self::InProcess | Self::Local => true,
            Self::Socket(address) => address.ip().to_canonical().is_loopback(),
            Self::Unknown => false,
        }
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InProcess => f.pad("in-process"),
            Self::Local => f.pad("local"),
            Self::Socket(address) => address.fmt(f),
            Self::Unknown => f.pad("unknown"),
        }
    }
}

/// Why a link ended, or could not be made.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// The other end closed the link.
    #[error("the peer closed the connection")]
    Closed,
    /// The other end fell silent.
    #[error("the peer missed its heartbeats")]
    TimedOut,
    /// The other end broke the protocol. The link can still send, so that it can be told.
    #[error("the peer broke the protocol: {0}")]
    Protocol(Box<Fault>),
    /// What lies under the link failed.
    #[error(transparent)]
    Io(Arc<io::Error>),
}

impl From<io::Error> for LinkError {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}

/// Makes links to a broker: the first one, and another each time a client reconnects.
///
/// It runs on the client's [`Runtime`](crate::Runtime). One that opens tokio's sockets therefore
/// needs a client that has been given tokio as its runtime.
#[async_trait]
pub trait Connector: Send + Sync + 'static {
    /// A new link on which nothing has been sent or received.
    async fn connect(&self) -> Result<ClientLink, LinkError>;
}
