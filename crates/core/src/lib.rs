//! The rules of Fairlane, and the seams that its other crates meet at.
//!
//! | to find | read |
//! |---|---|
//! | who gets the next message | [`policy`] |
//! | what becomes of a message | [`delivery`] |
//! | the broker as a state machine | [`engine`] |
//! | what clients and brokers say | [`protocol`], carried by a [`Link`] |
//! | what a runtime or a store must do | [`Runtime`], [`store::Store`] |
//!
//! Nothing here knows of sockets, AMQP framing or any one runtime.
//!
//! ```
//! use fairlane_core::{Message, Properties, Table};
//!
//! let headers = Table::new().with("tenant", "acme");
//! let mut properties = Vec::new();
//! Properties { headers: Some(headers), ..Properties::default() }.encode(&mut properties)?;
//!
//! let job = Message::new("", "jobs", &properties, b"resize 1.png")?;
//! assert_eq!(job.header("tenant"), Some("acme".into()));
//! # Ok::<(), fairlane_core::encoding::EncodingError>(())
//! ```
//!
//! # Features
//!
//! `engine`, on by default, is the queues and their rules; a client does without it. `link-suite`
//! is the test suite for links.

#![forbid(unsafe_code)]

pub mod access;
#[cfg(feature = "engine")]
mod counts;
#[cfg(feature = "engine")]
pub mod delivery;
pub mod encoding;
#[cfg(feature = "engine")]
pub mod engine;
pub mod link;
mod message;
mod name;
#[cfg(feature = "engine")]
pub mod policy;
pub mod protocol;
pub mod runtime;
pub mod store;
mod table;
mod time;

#[cfg(feature = "engine")]
pub use counts::{AckTimes, Counts};
pub use link::{Connector, Link};
pub use message::{Edit, Message, Parts, Properties};
pub use name::Name;
pub use runtime::Runtime;
pub use table::{MAX_NESTING, Table, Value};
pub use time::{Now, Time};
