//! Drives Fairlane's engine: serves links, fires timers, checks logins and feeds a store.
//!
//! Each virtual host has one engine behind one lock, which a connection takes once per batch.
//! Whatever a link or a store does happens outside it. Most programs get their [`Broker`] from the
//! `fairlane` crate, which adds the transports and the journal.
//!
//! ```
//! use std::future::poll_fn;
//!
//! use fairlane_broker::Builder;
//! use fairlane_core::protocol::{ConnectionEvent, Event};
//! use fairlane_transport_mem::{ManualRuntime, pair};
//!
//! let runtime = ManualRuntime::new();
//! let broker = Builder::new(runtime.handle()).start()?;
//!
//! let (mut client, link) = pair();
//! broker.serve(link);
//!
//! let mut events = Vec::new();
//! runtime.block_on(poll_fn(|cx| client.poll_recv(cx, &mut events)))?;
//! let [Event::Connection(first)] = &events[..] else { panic!("one event was expected") };
//! assert!(matches!(**first, ConnectionEvent::Hello(_)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod auth;
mod broker;
mod builder;
mod connection;
mod error;
mod host;
mod lifecycle;
pub mod ops;
mod pressure;
mod site;

pub use auth::{Account, Authenticator};
pub use broker::Broker;
pub use builder::Builder;
pub use error::BrokerError;
pub use pressure::Shortage;
