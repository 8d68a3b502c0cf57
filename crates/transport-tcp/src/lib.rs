//! Fairlane's [`Link`](fairlane_core::Link) over any byte stream, as AMQP 0-9-1.
//!
//! [`broker_link`] serves any RabbitMQ client, and [`client_link`] talks to Fairlane or to
//! RabbitMQ. Both take a stream that is already open, so they work with any runtime's sockets, and
//! with TLS (the `tls` feature). [`Url`] reads `amqp://` and `amqps://` addresses.
//!
//! ```
//! use std::sync::Arc;
//!
//! use fairlane_core::{Runtime, link::{ClientLink, Peer}};
//! use fairlane_transport_tcp::{Stream, Url, client_link};
//!
//! let url: Url = "amqp://worker:secret@queue.example/orders?heartbeat=10".parse()?;
//! assert_eq!((url.host.as_str(), url.port), ("queue.example", 5672));
//! assert_eq!(url.virtual_host, "orders");
//!
//! // Once a socket to that host is open:
//! fn link(url: &Url, socket: impl Stream, runtime: Arc<dyn Runtime>) -> ClientLink {
//!     client_link(socket, Peer::Unknown, runtime, &url.options)
//! }
//! # Ok::<(), fairlane_transport_tcp::UrlError>(())
//! ```

// Three layers, each of which knows only those before it: `wire` has frames and methods, `session`
// turns them into requests and events without any I/O, and `stream` moves the bytes.

#![forbid(unsafe_code)]

mod options;
mod session;
mod stream;
#[cfg(feature = "tls")]
pub mod tls;
mod url;
mod wire;

use std::sync::Arc;

use fairlane_core::{
    Runtime,
    link::{BrokerLink, ClientLink, Peer},
};

pub use options::{BrokerOptions, ClientOptions, MAX_MESSAGE_SIZE, Mechanism, TlsOptions};
pub use stream::Stream;
pub use url::{Url, UrlError};

use session::{BrokerSession, ClientSession};
use stream::StreamLink;

/// The broker's end of a connection that `peer` has opened.
///
/// A frame that breaks the protocol ends in
/// [`LinkError::Protocol`](fairlane_core::link::LinkError::Protocol), with the reply code that
/// RabbitMQ gives. A peer that asks for another protocol is told which one is spoken here.
pub fn broker_link(
    stream: impl Stream,
    peer: Peer,
    runtime: Arc<dyn Runtime>,
    options: &BrokerOptions,
) -> BrokerLink {
    Box::new(StreamLink::accepted(Box::new(stream), peer, runtime, BrokerSession::new(options)))
}

/// The client's end of a connection to the broker at `peer`.
///
/// Sending what AMQP cannot say to this broker, such as an extension that it has not announced,
/// is an error of the kind [`InvalidInput`](std::io::ErrorKind::InvalidInput).
pub fn client_link(
    stream: impl Stream,
    peer: Peer,
    runtime: Arc<dyn Runtime>,
    options: &ClientOptions,
) -> ClientLink {
    Box::new(StreamLink::connected(Box::new(stream), peer, runtime, ClientSession::new(options)))
}
