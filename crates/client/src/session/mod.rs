//! Everything that a client knows, as a state machine without I/O.
//!
//! Handles change it on behalf of the application. The driver feeds it the broker's events and
//! carries off its requests. [`state`] holds the data, and each of `calling`, `publishing`,
//! `consuming`, `settling` and `lifecycle` adds the methods for one job.

mod calling;
mod channel;
mod confirms;
mod consuming;
mod events;
mod inbox;
mod lifecycle;
mod numbers;
mod publishing;
mod settling;
mod state;
mod tickets;
mod topology;
mod unsettled;

pub(crate) use channel::{ChannelId, Mode, Receipt};
pub(crate) use confirms::Outgoing;
pub(crate) use inbox::{InboxId, Parcel};
pub(crate) use lifecycle::Turn;
pub(crate) use publishing::Posted;
pub use settling::Settled;
pub(crate) use state::{Answer, Greeting, Session};
pub(crate) use tickets::Ticket;
