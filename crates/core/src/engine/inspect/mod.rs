//! Looking into a running engine, and setting it right.
//!
//! Whatever could take long goes in slices. The caller keeps a cursor, such as a [`Survey`] or a
//! [`Sweep`], and is free to let other work at the engine between one call and the next. A method
//! that is given the name of a queue that is not there returns `None`.

mod control;
mod diagnose;
mod explain;
mod holders;
mod obituary;
mod peek;
mod redrive;
mod span;
mod survey;

pub use control::Release;
pub use diagnose::Cause;
pub use explain::Diagnosis;
pub use holders::{Activity, ConsumerSummary};
pub use obituary::Obituary;
pub use peek::{Glimpse, MessageStatus, State};
pub use redrive::{Letter, Return, Returned, Sweep};
pub use span::Span;
pub use survey::{QueueSummary, Survey};

use super::{Engine, queue::Queue};

/// The most bytes of bodies that one slice hands out, beyond its first message.
const SLICE_BYTES: usize = 4 << 20;

impl Engine {
    fn queue_named(&self, name: &str) -> Option<&Queue> {
        self.queues.get(self.queues.find(name.as_bytes())?)
    }
}
