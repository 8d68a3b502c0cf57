//! RabbitMQ's work queue as a library, on any async runtime.
//!
//! The same worker code runs against a [`Broker`] in its own process, against `fairlane serve`,
//! and against RabbitMQ. Only the line that connects differs.
//!
//! ```
//! use futures::TryStreamExt;
//!
//! # #[tokio::main]
//! # async fn main() -> fairlane::Result<()> {
//! let broker = fairlane::Broker::in_memory();
//! let client = broker.connect().await?; // or fairlane::connect("amqp://localhost").await?
//!
//! let jobs = client.queue("jobs").dead_letter_to("jobs.dead").declare().await?;
//! jobs.publish("resize 1.png").await?;
//!
//! let mut consumer = jobs.consumer().prefetch(1).start().await?;
//! while let Some(delivery) = consumer.try_next().await? {
//!     assert_eq!(delivery.body(), b"resize 1.png");
//!     delivery.ack().await?;
//! #   break;
//! }
//! client.close().await
//! # }
//! ```
//!
//! | to | start at |
//! |---|---|
//! | publish and consume | [`connect`], [`Client`], [`Queue`], [`Consumer`] |
//! | run a function on each job, with retries | [`Worker`] |
//! | unit-test a worker | [`testing`] |
//! | run a broker inside a program | [`Broker`] |
//! | decide who gets the next message | [`policy`] |
//! | bring a transport, runtime or store of your own | [`link`], [`runtime`], [`store`] |
//!
//! # Features
//!
//! The client is always there. All features but `tls` are on by default.
//!
//! | feature | adds |
//! |---|---|
//! | `tcp` | [`connect`] by URL, and with `broker`, listening |
//! | `tls` | `amqps://`, for both ends, on rustls |
//! | `json` | payloads of any serde type |
//! | `broker` | a [`Broker`] in memory |
//! | `store` | a broker on a folder |
//! | `testing` | a broker for unit tests, and the test suite for links |

#![forbid(unsafe_code)]

#[cfg(feature = "broker")]
pub mod broker;
mod connecting;
#[cfg(feature = "tcp")]
pub mod net;
pub mod runtime;
#[cfg(all(feature = "broker", feature = "tcp"))]
mod tasks;
#[cfg(feature = "testing")]
pub mod testing;

/// The attribute that implementations of [`link::Connector`] and `broker::Authenticator` need.
pub use async_trait::async_trait;
#[cfg(feature = "broker")]
#[doc(inline)]
pub use broker::Broker;
pub use connecting::{Connecting, connect_via};
#[cfg(feature = "tcp")]
pub use connecting::{connect, connect_any};
pub use fairlane_client::{
    Backoff, Channel, ChannelBuilder, Client, Confirmation, Consumer, ConsumerBuilder, Delivery,
    Dispatch, Error, Exchange, ExchangeBuilder, Failure, Job, Overflow, Pattern, Publish, Queue,
    QueueBuilder, QueueCounts, Result, Routing, Settled, Status, Transaction, Watch, Worker,
};
#[cfg(feature = "broker")]
pub use fairlane_core::policy;
pub use fairlane_core::{
    Message, Name, Properties, Table, Value, access::Credentials, encoding::EncodingError, protocol,
};

pub mod link {
    //! The pipe between a client and a broker, for those who bring a transport of their own.
    //!
    //! [`BatchLink`] makes a [`Link`] of any `Sink` and `Stream`. A broker serves one end, and a
    //! [`Connector`] hands the other to [`connect_via`](crate::connect_via).

    #[cfg(feature = "testing")]
    pub use fairlane_core::link::suite;
    pub use fairlane_core::link::{
        BatchLink, BrokerLink, ClientLink, Connector, Link, LinkError, Peer, Weighed,
    };
    #[cfg(feature = "broker")]
    pub use fairlane_transport_mem::{Faults, faulty_pair, pair};
}

#[cfg(feature = "broker")]
pub mod store {
    //! Where a broker keeps what is durable: the journal, or a [`Storage`] of your own.

    pub use fairlane_core::store::*;
    #[cfg(feature = "store")]
    pub use fairlane_store::*;
}
