//! How a queue shares its messages among workers, and what becomes of those that fail.
//!
//! Workers subscribe before anything is published, and a prefetch of 0 means no limit.

pub mod failing;
mod lab;
pub mod shared_channel;
pub mod sharing;

pub use lab::Lab;
