//! Setting up a broker.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use fairlane_core::{
    Name, Runtime,
    engine::{Config, Limits, QueueRule},
    policy::DispatchPolicy,
    store::Storage,
};

use crate::{
    auth::Authenticator, broker::Broker, error::BrokerError, host::Host, lifecycle::Lifecycle,
    pressure::Pressure, site::Site,
};

/// The settings of a [`Broker`].
#[must_use = "a builder does nothing until it is started"]
pub struct Builder {
    runtime: Arc<dyn Runtime>,
    config: Config,
    virtual_hosts: BTreeSet<Name>,
    authenticator: Option<Arc<dyn Authenticator>>,
    storage: Option<Box<dyn Storage>>,
}

impl Builder {
    /// Sets up a broker that runs on `runtime`. Left as it is, the broker has the virtual host `/`,
    /// keeps everything in memory, and admits guest/guest from this machine.
    pub fn new(runtime: Arc<dyn Runtime>) -> Self {
        let mut config = Config::default();
        config.seed = RandomState::new().hash_one(());
        let virtual_hosts = BTreeSet::from([config.virtual_host.clone()]);
        Self { runtime, config, virtual_hosts, authenticator: None, storage: None }
    }

    /// Sets the most that peers can ask for.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Adds a virtual host beside `/`.
    pub fn virtual_host(mut self, name: Name) -> Self {
        self.virtual_hosts.insert(name);
        self
    }

    /// Checks logins with `authenticator`, which replaces guest/guest.
    pub fn authenticator(mut self, authenticator: impl Authenticator) -> Self {
        self.authenticator = Some(Arc::new(authenticator));
        self
    }

    /// Keeps durable queues and persistent messages in `storage`.
    pub fn storage(mut self, storage: impl Storage) -> Self {
        self.storage = Some(Box::new(storage));
        self
    }

    /// Sets the policy of each queue that names none. It is used as it is, so wrap it in
    /// [`with_prefetch`](fairlane_core::policy::with_prefetch) if prefetch limits should hold.
    pub fn default_policy<P: DispatchPolicy>(
        mut self,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        self.config.set_default_policy(make);
        self
    }

    /// Lets a queue choose a policy by `name`, with `x-dispatch`. Prefetch limits hold under it.
    pub fn policy<P: DispatchPolicy>(
        mut self,
        name: impl Into<String>,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        self.config.register_policy(name, make);
        self
    }

    /// Gives arguments to queues by their names, in every virtual host.
    pub fn queue_rule(mut self, rule: QueueRule) -> Self {
        self.config.add_queue_rule(rule);
        self
    }

    /// Fixes the names that the broker invents and its jitter, for a run that can be repeated.
    pub fn seed(mut self, seed: u64) -> Self {
        self.config.seed = seed;
        self
    }

    /// Starts the broker. With storage, this blocks while what is stored is read back.
    pub fn start(self) -> Result<Broker, BrokerError> {
        let Self { runtime, config, virtual_hosts, authenticator, mut storage } = self;
        let pressure = Arc::new(Pressure::new(config.limits.memory_budget));
        let lifecycle = Arc::<Lifecycle>::default();
        let mut hosts = BTreeMap::new();
        for (index, name) in (0..).zip(virtual_hosts) {
            let mut config = config.clone();
            config.virtual_host = name.clone();
            config.seed ^= index;
            let store = storage.as_mut().map(|storage| storage.open(&name)).transpose();
            let host =
                store.and_then(|store| Host::start(config, store, &runtime, &pressure, &lifecycle));
            hosts.insert(name.clone(), host.map_err(|error| BrokerError::new(&name, error))?);
        }
        Ok(Broker::new(Site {
            runtime,
            limits: config.limits,
            authenticator,
            hosts,
            pressure,
            lifecycle,
        }))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("config", &self.config)
            .field("virtual_hosts", &self.virtual_hosts)
            .finish_non_exhaustive()
    }
}
