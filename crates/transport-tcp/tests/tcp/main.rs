//! The transport, tested through its links.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod closing;
mod content;
mod costs;
mod frames;
mod handshake;
mod heartbeats;
mod malformed;
mod oracle;
mod pipe;
mod rig;
mod sockets;
#[cfg(feature = "tls")]
mod tls;
mod url;
