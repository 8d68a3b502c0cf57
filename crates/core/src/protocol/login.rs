//! The introductions that open a connection.

use serde::{Deserialize, Serialize};

use crate::access::Credentials;

/// The optional parts of the protocol that one end understands.
///
/// A broker's publisher confirms, `basic.nack` and the like are not listed: they are always there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    /// A refused login is explained before the link closes.
    pub authentication_failure_close: bool,
    /// Consumers are told when the broker cancels them.
    pub consumer_cancel_notify: bool,
    /// Publishers are told when they are blocked.
    pub connection_blocked: bool,
    /// Fairlane's extensions: releasing, retrying later, reasons, deadlines and reclaiming.
    pub extensions: bool,
}

impl Capabilities {
    /// Everything.
    pub const ALL: Self = Self {
        authentication_failure_close: true,
        consumer_cancel_notify: true,
        connection_blocked: true,
        extensions: true,
    };
}

/// A broker's first words (`connection.start`).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// `Fairlane`, `RabbitMQ` or another.
    pub product: String,
    /// The product's version.
    pub version: String,
    /// What the broker understands.
    pub capabilities: Capabilities,
}

/// A client's first words (`connection.start-ok`).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    /// Who it is.
    pub credentials: Credentials,
    /// What operators should see the connection called.
    pub connection_name: Option<String>,
    /// What the client understands.
    pub capabilities: Capabilities,
}

/// A broker's answer to a good login (`connection.tune`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome {
    /// The highest channel number that the client may use.
    pub channel_max: u16,
}
