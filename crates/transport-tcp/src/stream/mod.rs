//! Moving a session's bytes over a stream.

mod closer;
mod link;
mod quiet;
mod reader;
mod socket;
mod writer;

pub(crate) use link::StreamLink;
pub use socket::Stream;
