//! Drives Fairlane's engine: serves links, fires timers, checks logins and feeds a store.

#![forbid(unsafe_code)]

mod auth;
mod broker;
mod builder;
mod connection;
mod error;
mod host;
mod lifecycle;
pub mod ops;
mod pressure;
mod site;

pub use auth::{Account, Authenticator};
pub use broker::Broker;
pub use builder::Builder;
pub use error::BrokerError;
pub use pressure::Shortage;
