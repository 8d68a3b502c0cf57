//! Why a broker could not start, or did not stop cleanly.

use std::sync::Arc;

use fairlane_core::{Name, store::StoreError};

/// A virtual host's store could not be opened, or has failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the store of virtual host {virtual_host:?} cannot be used")]
pub struct BrokerError {
    virtual_host: Name,
    source: Arc<StoreError>,
}

impl BrokerError {
    pub(crate) fn new(virtual_host: &Name, source: StoreError) -> Self {
        Self { virtual_host: virtual_host.clone(), source: Arc::new(source) }
    }

    /// The virtual host whose store it is.
    pub fn virtual_host(&self) -> &str {
        &self.virtual_host
    }

    /// What the store reported.
    pub fn store_error(&self) -> &StoreError {
        &self.source
    }
}
