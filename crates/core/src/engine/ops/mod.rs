//! The operations that involve more than one of the engine's parts, a file for each kind.
//!
//! A message's way through: `requests` → `publish` → the queue's `arrival`; then `agenda` → the
//! queue's `dispatch`; then `requests` → `settle` → the queue, and perhaps `dead_letters`.

mod agenda;
mod channels;
mod checks;
mod consume;
mod dead_letters;
mod exchanges;
mod publish;
mod queues;
mod requests;
mod routing;
mod settle;
pub(super) mod storage;
mod timeouts;
mod transactions;

/// A fault closes the channel, or the connection if its code says so.
type Result<T> = std::result::Result<T, crate::protocol::Fault>;
