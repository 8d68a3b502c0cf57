//! Who may log in.

use std::sync::Arc;

use async_trait::async_trait;
use fairlane_core::{
    access::{Credentials, Permissions, Unrestricted},
    link::Peer,
};

/// Checks logins.
///
/// A broker without one admits guest/guest, from this machine only, and lets it do anything.
#[async_trait]
pub trait Authenticator: Send + Sync + 'static {
    /// The account that `credentials` open, if any.
    ///
    /// This runs on the connection's task, outside the engine's lock. Work that keeps a thread
    /// busy, such as hashing, belongs on
    /// [`spawn_blocking`](fairlane_core::Runtime::spawn_blocking).
    async fn authenticate(&self, credentials: &Credentials, peer: Peer)
    -> Option<Arc<dyn Account>>;
}

/// A user who has logged in.
pub trait Account: Send + Sync + 'static {
    /// What the user may do in `virtual_host`, or `None` if it may not enter.
    fn permissions(&self, virtual_host: &str) -> Option<Arc<dyn Permissions>>;
}

/// May do anything in every virtual host.
impl Account for Unrestricted {
    fn permissions(&self, _: &str) -> Option<Arc<dyn Permissions>> {
        Some(Arc::new(Self))
    }
}
