//! A way to the test broker that can be cut, stalled and delayed.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use fairlane_client::Backoff;
use fairlane_core::{
    Connector, Runtime,
    link::{ClientLink, LinkError},
};
use fairlane_transport_mem::{Faults, faulty_pair};
use parking_lot::Mutex;

use super::stage::Stage;
use crate::connecting::{Connecting, connect_via};

/// The network between some clients and a [`TestBroker`](super::TestBroker). Clones share it.
///
/// A stall or a delay also holds for the connections that are made later, by a reconnect too.
#[derive(Clone, Debug)]
pub struct TestLink {
    stage: Arc<Stage>,
    runtime: Arc<dyn Runtime>,
    weather: Arc<Mutex<Weather>>,
}

#[derive(Debug, Default)]
struct Weather {
    connections: Vec<Faults>,
    is_stalled: bool,
    delay: Duration,
}

impl Weather {
    fn apply(&self, connection: &Faults) {
        connection.delay(self.delay);
        if self.is_stalled { connection.stall() } else { connection.resume() }
    }
}

impl TestLink {
    pub(super) fn new(stage: Arc<Stage>, runtime: Arc<dyn Runtime>) -> Self {
        Self { stage, runtime, weather: Arc::default() }
    }

    /// Connects a client over this link.
    ///
    /// It reconnects as soon as there is a broker, so that a test need not move the clock for that.
    pub fn connect(&self) -> Connecting {
        let at_once = Backoff::linear(Duration::ZERO, Duration::ZERO);
        connect_via(Dialer { link: self.clone(), has_connected: AtomicBool::new(false) })
            .runtime(self.runtime.clone())
            .reconnect_backoff(at_once)
    }

    /// Breaks its connections. What is on its way is lost, the broker requeues what they held, and
    /// the clients reconnect. [`stall`](Self::stall) it as well to keep them away.
    pub fn cut(&self) {
        let connections = std::mem::take(&mut self.weather.lock().connections);
        connections.iter().for_each(Faults::cut);
    }

    /// Lets nothing through, either way, until [`resume`](Self::resume). Neither end notices.
    pub fn stall(&self) {
        self.change(|weather| weather.is_stalled = true);
    }

    /// Ends a stall. Nothing has been lost.
    pub fn resume(&self) {
        self.change(|weather| weather.is_stalled = false);
    }

    /// Makes what is sent from now on take this much virtual time, each way.
    pub fn delay(&self, one_way: Duration) {
        self.change(|weather| weather.delay = one_way);
    }

    fn change(&self, change: impl FnOnce(&mut Weather)) {
        let mut weather = self.weather.lock();
        change(&mut weather);
        weather.connections.iter().for_each(|connection| weather.apply(connection));
    }
}

struct Dialer {
    link: TestLink,
    has_connected: AtomicBool,
}

#[async_trait]
impl Connector for Dialer {
    async fn connect(&self) -> Result<ClientLink, LinkError> {
        let TestLink { stage, runtime, weather } = &self.link;
        if !self.has_connected.swap(true, Ordering::Relaxed) && stage.serving().is_none() {
            let why = "the test broker has crashed and has not been restarted";
            return Err(io::Error::new(io::ErrorKind::ConnectionRefused, why).into());
        }
        let broker = stage.next().await;
        let (client_end, broker_end, faults) = faulty_pair(runtime.clone());
        let mut weather = weather.lock();
        weather.apply(&faults);
        weather.connections.retain(|connection| !connection.is_gone());
        weather.connections.push(faults);
        broker.serve(broker_end);
        Ok(client_end)
    }
}
