//! Who a client says it is, and what it may then do.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A password or token. `Debug` never shows it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(String);

impl Secret {
    /// Wraps `secret`.
    pub fn new(secret: impl Into<String>) -> Self {
        Self(secret.into())
    }

    /// The secret itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// A user name and its password. The default is guest/guest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Credentials {
    /// The user's name.
    pub user: String,
    /// The user's password.
    pub password: Secret,
}

impl Credentials {
    /// Pairs a name with a password.
    pub fn new(user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { user: user.into(), password: Secret::new(password) }
    }
}

impl Default for Credentials {
    fn default() -> Self {
        Self::new("guest", "guest")
    }
}

/// The kinds of operation that RabbitMQ's permissions tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Declaring or deleting a queue or exchange.
    Configure,
    /// Publishing to an exchange, or binding to a destination.
    Write,
    /// Consuming from or purging a queue, or binding from an exchange.
    Read,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Configure => "configure",
            Self::Write => "write",
            Self::Read => "read",
        })
    }
}

/// What one user may do in one virtual host.
pub trait Permissions: Send + Sync + 'static {
    /// Whether the user has `access` to the queue or exchange called `resource`.
    ///
    /// The default exchange is called `amq.default`. This runs between deliveries, so it must be
    /// quick, and answers may be remembered for the life of a channel.
    fn allows(&self, access: Access, resource: &str) -> bool;
}

impl fmt::Debug for dyn Permissions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Permissions")
    }
}

/// Permission to do anything.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unrestricted;

impl Permissions for Unrestricted {
    fn allows(&self, _: Access, _: &str) -> bool {
        true
    }
}
