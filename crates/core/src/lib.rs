//! The rules of Fairlane, and the seams that its other crates meet at.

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
