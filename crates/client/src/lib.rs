//! Fairlane's client: confirmed publishing, [`Stream`](futures::Stream) consumers with manual
//! acks, and workers. It works over any [`Link`](fairlane_core::Link), with Fairlane or RabbitMQ
//! at the other end, and on any runtime.
//!
//! Most programs get their [`Client`] from the `fairlane` crate, which has the transports.
//!
//! ```
//! use fairlane_client::{Client, Result};
//! use futures::TryStreamExt;
//!
//! async fn resize_images(client: Client) -> Result<()> {
//!     let jobs = client.queue("jobs").dead_letter_to("jobs.dead").declare().await?;
//!     jobs.publish("resize 1.png").await?;
//!
//!     let mut consumer = jobs.consumer().prefetch(1).start().await?;
//!     while let Some(delivery) = consumer.try_next().await? {
//!         println!("{}", String::from_utf8_lossy(delivery.body()));
//!         delivery.ack().await?;
//!     }
//!     client.close().await
//! }
//! ```
//!
//! The defaults are the safe ones, and each faster, less safe mode is asked for by name. Any
//! future may be dropped at any point. A [`Worker`] adds retries and dead letters.
//!
//! # Features
//!
//! `json`, on by default, publishes and receives any serde type.

#![forbid(unsafe_code)]

mod backoff;
mod channel;
mod client;
mod confirmation;
mod consumer;
mod declare;
mod delivery;
mod dial;
mod driver;
mod error;
mod exchange;
mod job;
#[cfg(test)]
mod loom_models;
mod options;
mod pipeline;
mod publish;
mod pump;
mod queue;
mod session;
mod shared;
mod status;
mod support;
mod time;
mod transaction;
mod wake;
mod watch;
mod worker;

pub use backoff::Backoff;
pub use channel::{Channel, ChannelBuilder};
pub use client::{Client, connect};
pub use confirmation::Confirmation;
pub use consumer::{Consumer, ConsumerBuilder};
pub use declare::{Dispatch, Overflow, QueueBuilder};
pub use delivery::Delivery;
pub use error::{Error, Result};
pub use exchange::{Exchange, ExchangeBuilder, Pattern, Routing};
pub use job::Job;
pub use options::{Endpoint, Options};
pub use publish::Publish;
pub use queue::{Queue, QueueCounts};
pub use session::Settled;
pub use status::Status;
pub use transaction::Transaction;
pub use watch::Watch;
pub use worker::{Failure, Worker};
