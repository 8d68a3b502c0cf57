//! The handle to a running broker.

use std::{fmt, sync::Arc, time::Duration};

use fairlane_core::{
    Name, Runtime,
    access::{Credentials, Permissions, Unrestricted},
    engine::Limits,
    link::{BrokerLink, Peer},
    protocol::{Fault, ReplyCode},
    runtime::assisted,
};

use crate::{
    auth::Account, connection, error::BrokerError, host::Ending, pressure::Shortage, site::Site,
};

/// A running broker. Clones share it, and it runs until the last clone and connection are gone.
#[derive(Clone)]
pub struct Broker {
    pub(crate) site: Arc<Site>,
    /// Where this handle's [operations](crate::ops) apply, and what they may do there.
    pub(crate) virtual_host: Name,
    pub(crate) permissions: Arc<dyn Permissions>,
}

impl Broker {
    pub(crate) fn new(site: Site) -> Self {
        let (virtual_host, permissions) = (Name::from_static("/"), Arc::new(Unrestricted));
        Self { site: Arc::new(site), virtual_host, permissions }
    }

    /// Serves a new link in the background, from its login to its end.
    pub fn serve(&self, link: BrokerLink) {
        let ticket = self.site.lifecycle.admit();
        self.site.runtime.spawn(Box::pin(connection::serve(self.site.clone(), link, ticket)));
    }

    /// Stops cleanly: tells the clients, and closes the stores. What is unacked is kept.
    ///
    /// Fails if a store has failed, now or earlier.
    pub async fn shutdown(&self) -> Result<(), BrokerError> {
        self.end(|| {
            Ending::Clean(Fault::new(ReplyCode::CONNECTION_FORCED, "the broker is shutting down"))
        });
        let lifecycle = &self.site.lifecycle;
        self.assisting(lifecycle.stopping_and(|state| state.open_stores + state.connections == 0))
            .await;
        lifecycle.update(|state| state.failure.clone()).map_or(Ok(()), Err)
    }

    /// Stops as a crash would: links are dropped, and nothing more is written.
    pub fn abort(&self) {
        self.end(|| Ending::Abrupt(None));
    }

    fn end(&self, ending: impl Fn() -> Ending) {
        self.site.lifecycle.update(|state| state.stopping = true);
        self.site.hosts.values().for_each(|host| host.end(ending()));
    }

    /// Waits until the broker is told to stop, or a store fails. After a failure,
    /// [`shutdown`](Self::shutdown) stops the rest and returns the error.
    ///
    /// The future does not keep the broker running.
    pub fn stopping(&self) -> impl Future<Output = ()> + Send + use<> {
        let lifecycle = self.site.lifecycle.clone();
        async move { lifecycle.stopping_and(|_| true).await }
    }

    /// Awaits `work` in a way that a runtime without threads of its own can complete.
    pub(crate) async fn assisting<T>(&self, work: impl Future<Output = T>) -> T {
        assisted(&*self.site.runtime, work).await
    }

    /// The account that a client at `peer` would get with `credentials`.
    pub async fn authenticate(
        &self,
        credentials: &Credentials,
        peer: Peer,
    ) -> Option<Arc<dyn Account>> {
        self.site.authenticate(credentials, peer).await
    }

    /// Whether it has an [`Authenticator`](crate::Authenticator), and not only the local guest.
    pub fn has_users(&self) -> bool {
        self.site.authenticator.is_some()
    }

    /// The runtime that it runs on.
    pub fn runtime(&self) -> &Arc<dyn Runtime> {
        &self.site.runtime
    }

    /// The most that peers can ask for.
    pub fn limits(&self) -> &Limits {
        &self.site.limits
    }

    /// What publishers are blocked for, if they are.
    pub fn shortage(&self) -> Option<Shortage> {
        self.site.pressure.level().shortage
    }

    /// About how many bytes of messages are in memory.
    pub fn memory(&self) -> usize {
        self.site.pressure.memory()
    }

    /// The time that has been spent under the engines' locks.
    pub fn busy_time(&self) -> Duration {
        self.site.hosts.values().map(|host| host.busy_time()).sum()
    }
}

impl fmt::Debug for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Broker")
            .field("virtual_hosts", &self.site.hosts.keys())
            .finish_non_exhaustive()
    }
}
