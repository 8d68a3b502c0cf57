//! The rules of Fairlane, and the seams that its other crates meet at.

#![forbid(unsafe_code)]

pub mod access;
pub mod encoding;
pub mod link;
mod message;
mod name;
pub mod protocol;
pub mod runtime;
pub mod store;
mod table;
mod time;

pub use link::{Connector, Link};
pub use message::{Edit, Message, Parts, Properties};
pub use name::Name;
pub use runtime::Runtime;
pub use table::{MAX_NESTING, Table, Value};
pub use time::{Now, Time};
