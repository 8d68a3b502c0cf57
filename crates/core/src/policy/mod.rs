//! Who gets a queue's next message.
//!
//! [`RoundRobin`] takes turns. [`PerConsumerPrefetch`] and [`PerChannelGlobalPrefetch`] each wrap
//! another policy and hide the consumers that are at a limit. [`fair`], the default, is the three
//! composed. [`Adaptive`] finds each consumer's window by itself. They use nothing that a policy of
//! your own cannot.
//!
//! ```
//! use fairlane_core::policy::{self, Change, ConsumerId, Context, DispatchPolicy};
//!
//! /// Keeps one worker busy before it troubles the next.
//! #[derive(Default)]
//! struct Packed(std::collections::BTreeSet<ConsumerId>);
//!
//! impl DispatchPolicy for Packed {
//!     fn update(&mut self, consumer: ConsumerId, change: Change, _: &mut Context<'_>) {
//!         match change {
//!             Change::Joined | Change::Resumed => _ = self.0.insert(consumer),
//!             Change::Left | Change::Paused => _ = self.0.remove(&consumer),
//!             _ => {}
//!         }
//!     }
//!
//!     fn pick(&mut self, _: &mut Context<'_>) -> Option<ConsumerId> {
//!         self.0.first().copied()
//!     }
//! }
//!
//! let policy = policy::with_prefetch(Packed::default());
//! ```

mod adaptive;
mod consumer_map;
mod context;
mod contract;
mod gate;
mod prefetch;
mod round_robin;

pub use adaptive::Adaptive;
pub use consumer_map::{ConsumerId, ConsumerMap};
pub(crate) use context::{Asks, Roster};
pub use context::{ChannelState, ConsumerState, Context};
pub use contract::{Change, DispatchPolicy};
pub use gate::Gate;
pub use prefetch::{PerChannelGlobalPrefetch, PerConsumerPrefetch};
pub use round_robin::RoundRobin;

/// The default policy: consumers take turns, within both of their prefetch limits.
pub fn fair() -> impl DispatchPolicy {
    with_prefetch(RoundRobin::default())
}

/// Wraps `policy` so that both of a client's prefetch limits hold.
pub fn with_prefetch(policy: impl DispatchPolicy) -> impl DispatchPolicy {
    PerChannelGlobalPrefetch::new(PerConsumerPrefetch::new(policy))
}
