//! Starting a broker.

use std::sync::Arc;

use fairlane_broker::{Authenticator, BrokerError};
use fairlane_core::{
    Name, Runtime,
    engine::{Limits, QueueRule},
    policy::DispatchPolicy,
    store::Storage,
};

use super::handle::Broker;
use crate::runtime::DefaultRuntime;

impl Broker {
    /// Starts a broker that keeps everything in memory.
    pub fn in_memory() -> Self {
        Self::builder().start().expect("only a store can keep a broker from starting")
    }

    /// Starts a broker that keeps durable queues and persistent messages in `folder`, which is
    /// created if need be. It blocks while what is there is read back.
    ///
    /// Fails if another broker is using the folder, or its contents are damaged.
    #[cfg(feature = "store")]
    pub fn open(folder: impl AsRef<std::path::Path>) -> Result<Self, BrokerError> {
        Self::builder().folder(folder).start()
    }

    /// Sets up a broker on the [`DefaultRuntime`].
    pub fn builder() -> BrokerBuilder {
        Self::builder_on(Arc::new(DefaultRuntime))
    }

    /// Sets up a broker whose tasks and timers run on `runtime`.
    pub fn builder_on(runtime: Arc<dyn Runtime>) -> BrokerBuilder {
        BrokerBuilder(fairlane_broker::Builder::new(runtime))
    }
}

/// The settings of a [`Broker`]. Left as they are, it has the virtual host `/`, keeps everything in
/// memory, and admits guest/guest from this machine.
#[derive(Debug)]
#[must_use = "a builder does nothing until it is started"]
pub struct BrokerBuilder(fairlane_broker::Builder);

impl BrokerBuilder {
    /// Keeps durable queues and persistent messages in a journal in `folder`.
    #[cfg(feature = "store")]
    pub fn folder(self, folder: impl AsRef<std::path::Path>) -> Self {
        self.storage(super::folder::Folder::new(folder.as_ref()))
    }

    /// Keeps durable queues and persistent messages in `storage`.
    pub fn storage(self, storage: impl Storage) -> Self {
        Self(self.0.storage(storage))
    }

    /// Sets the most that peers can ask for.
    pub fn limits(self, limits: Limits) -> Self {
        Self(self.0.limits(limits))
    }

    /// Adds a virtual host beside `/`.
    pub fn virtual_host(self, name: Name) -> Self {
        Self(self.0.virtual_host(name))
    }

    /// Checks logins with `authenticator`, which replaces guest/guest.
    pub fn authenticator(self, authenticator: impl Authenticator) -> Self {
        Self(self.0.authenticator(authenticator))
    }

    /// Sets the policy of each queue that names none. It is used as it is, so wrap it in
    /// [`with_prefetch`](crate::policy::with_prefetch) if prefetch limits should hold.
    pub fn default_policy<P: DispatchPolicy>(
        self,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        Self(self.0.default_policy(make))
    }

    /// Lets a queue choose a policy by `name`, with [`Dispatch::Named`](crate::Dispatch::Named).
    /// Prefetch limits hold under it.
    pub fn policy<P: DispatchPolicy>(
        self,
        name: impl Into<String>,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        Self(self.0.policy(name, make))
    }

    /// Gives arguments to queues by their names, in every virtual host.
    pub fn queue_rule(self, rule: QueueRule) -> Self {
        Self(self.0.queue_rule(rule))
    }

    /// Fixes the names that the broker invents and its jitter, for a run that can be repeated.
    pub fn seed(self, seed: u64) -> Self {
        Self(self.0.seed(seed))
    }

    /// Starts the broker. With a folder or storage, this blocks while what is there is read back.
    pub fn start(self) -> Result<Broker, BrokerError> {
        self.0.start().map(Broker::from)
    }
}
