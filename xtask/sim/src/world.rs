//! What the clients, the links and the director share.

use std::{
    io,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use fairlane_broker::Broker;
use fairlane_client::{Backoff, Client, Endpoint, Error, Options};
use fairlane_core::{
    Connector,
    link::{ClientLink, LinkError},
    protocol::ReplyCode,
};
use fairlane_transport_mem::{Clock, Faults, faulty_pair};
use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};

use crate::{
    ledger::Ledger,
    scenario::{Draw, Scenario},
    tap::Tap,
};

pub(crate) struct World {
    pub(crate) scenario: Arc<Scenario>,
    pub(crate) clock: Clock,
    /// `None` while it is down.
    pub(crate) broker: Mutex<Option<Broker>>,
    pub(crate) links: Mutex<Vec<Faults>>,
    ledger: Arc<Mutex<Ledger>>,
    calm: AtomicBool,
}

impl World {
    pub(crate) fn new(scenario: Scenario, clock: Clock, trace: bool) -> Self {
        let scenario = Arc::new(scenario);
        let ledger = Arc::new(Mutex::new(Ledger::new(scenario.clone(), clock.clone(), trace)));
        let (broker, links, calm) = Default::default();
        Self { scenario, clock, broker, links, ledger, calm }
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }

    /// Whether the faults have stopped, and with them all bad behaviour by consumers.
    pub(crate) fn is_calm(&self) -> bool {
        self.calm.load(Ordering::Relaxed)
    }

    pub(crate) fn calm_down(&self) {
        self.calm.store(true, Ordering::Relaxed);
    }

    /// Waits for a while, unless the faults have stopped.
    pub(crate) async fn dawdle(&self, rng: &mut Rng, millis: Range<u64>) {
        if !self.is_calm() {
            self.clock.sleep(rng.millis(millis)).await;
        }
    }

    pub(crate) async fn connect(self: &Arc<Self>, options: Options) -> Result<Client, Error> {
        let backoff = Backoff::exponential(Duration::from_millis(20), Duration::from_millis(200));
        let (endpoint, runtime) = (Endpoint::new(Door(self.clone())), Arc::new(self.clock.clone()));
        fairlane_client::connect([endpoint], runtime, options.reconnect_backoff(backoff)).await
    }

    /// Lets an error pass if a lost link or broker explains it.
    pub(crate) fn tolerate<T>(&self, outcome: Result<T, Error>) -> Option<T> {
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        if !is_excusable(&error) {
            self.ledger().violation(format!("error: the client failed with {error:?}"));
        }
        None
    }
}

fn is_excusable(error: &Error) -> bool {
    match error {
        Error::Connect(_) | Error::Disconnected(_) | Error::StaleTransaction => true,
        Error::OutcomeUnknown(cause) => is_excusable(cause),
        Error::Broker(fault) => {
            [ReplyCode::CONNECTION_FORCED, ReplyCode::INTERNAL_ERROR].contains(&fault.code)
        }
        _ => false,
    }
}

/// Leads to whichever broker is running.
struct Door(Arc<World>);

#[async_trait]
impl Connector for Door {
    async fn connect(&self) -> Result<ClientLink, LinkError> {
        let world = &self.0;
        let broker = world.broker.lock().clone();
        let broker = broker.ok_or(io::Error::from(io::ErrorKind::ConnectionRefused))?;
        let (near, far, faults) = faulty_pair(Arc::new(world.clock.clone()));
        if !world.is_calm() {
            faults.delay(world.scenario.link_latency);
        }
        world.links.lock().push(faults);
        broker.serve(Box::new(Tap::new(far, world.ledger.clone())));
        Ok(near)
    }
}
