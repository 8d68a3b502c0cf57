//! The load generator: an AMQP client that costs far less than any broker it measures.
//!
//! A [`Load`] says what to do, and a [`Run`] does it, in the same way whichever broker listens.
//! One thread serves non-blocking sockets, publishes are encoded once and patched in place, and
//! deliveries are scanned where they were read.

mod connection;
mod flow;
mod load;
mod publisher;
mod run;
mod subscriber;
mod template;
mod wire;

pub(crate) use flow::Until;
pub(crate) use load::{Load, Properties, Route, Verdict};
pub(crate) use run::{Idle, Run};
pub(crate) use wire::Value;
