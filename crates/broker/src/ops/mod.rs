//! Seeing and fixing a running broker: the types of [`Broker`](crate::Broker)'s operations.
//!
//! | to see | to fix |
//! |---|---|
//! | [`queues`](crate::Broker::queues), [`queue`](crate::Broker::queue) | [`pause`](crate::Broker::pause), [`resume`](crate::Broker::resume) |
//! | [`consumers`](crate::Broker::consumers) | [`release`](crate::Broker::release) |
//! | [`why`](crate::Broker::why) | [`purge`](crate::Broker::purge) |
//! | [`peek`](crate::Broker::peek) | [`redrive`](crate::Broker::redrive) |
//!
//! They apply to the virtual host `/` and may do anything, unless the handle is
//! [`scoped`](crate::Broker::scoped). Long ones work in slices, and deliveries go on in between.
//! Dropping a future stops it after a whole slice.

mod error;
mod fix;
mod redrive;
mod scope;
mod see;

pub use error::OpsError;
pub use fairlane_core::engine::inspect::{
    Activity, Cause, ConsumerSummary, Diagnosis, MessageStatus, Obituary, QueueSummary, Span, State,
};
pub use redrive::{Redrive, Redriven};
pub use see::Peeked;
