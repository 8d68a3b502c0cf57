//! Where a client connects, and how.

use std::{fmt, sync::Arc, time::Duration};

use fairlane_core::{Connector, access::Credentials};

use crate::backoff::Backoff;

/// One broker that a client may connect to, and how to log in there.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    pub(crate) connector: Arc<dyn Connector>,
    pub(crate) credentials: Credentials,
    pub(crate) virtual_host: String,
}

impl Endpoint {
    /// Logs in through `connector` as `guest`, to the virtual host `/`.
    pub fn new(connector: impl Connector) -> Self {
        Self {
            connector: Arc::new(connector),
            credentials: Credentials::default(),
            virtual_host: "/".into(),
        }
    }

    /// Logs in as another user.
    pub fn credentials(self, credentials: Credentials) -> Self {
        Self { credentials, ..self }
    }

    /// Enters another virtual host.
    pub fn virtual_host(self, name: impl Into<String>) -> Self {
        Self { virtual_host: name.into(), ..self }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("virtual_host", &self.virtual_host).finish_non_exhaustive()
    }
}

/// How a client connects and reconnects.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) name: Option<String>,
    pub(crate) timeout: Duration,
    pub(crate) reconnect: Option<Backoff>,
}

impl Default for Options {
    fn default() -> Self {
        let backoff = Backoff::exponential(Duration::from_millis(100), Duration::from_secs(5));
        Self { name: None, timeout: Duration::from_secs(30), reconnect: Some(backoff) }
    }
}

impl Options {
    /// What operators see the connection called.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// How long logging in to one endpoint may take, and how long closing may. The default is
    /// 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The wait before each round of attempts to reconnect. The default doubles from 100 ms to
    /// 5 seconds.
    pub fn reconnect_backoff(self, backoff: Backoff) -> Self {
        Self { reconnect: Some(backoff), ..self }
    }

    /// Ends the client when its connection is lost.
    pub fn no_reconnect(self) -> Self {
        Self { reconnect: None, ..self }
    }
}
