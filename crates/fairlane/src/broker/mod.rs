//! A broker inside your program, with its settings, its users and what it can tell you.

mod builder;
#[cfg(feature = "store")]
mod folder;
mod handle;
#[cfg(feature = "tcp")]
mod listen;

pub use builder::BrokerBuilder;
pub use fairlane_broker::{
    Account, Authenticator, Broker as BrokerHandle, BrokerError, Shortage, ops,
};
pub use fairlane_core::{
    AckTimes, Counts, Time,
    access::{Access, Permissions, Secret, Unrestricted},
    delivery::{Death, Exit, Removal},
    engine::{InvalidArgument, Limits, QueueRule},
};
pub use handle::Broker;
