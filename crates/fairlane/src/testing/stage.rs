//! Where test clients find the broker, which comes and goes.

use event_listener::Event;
use fairlane_broker::Broker;
use parking_lot::Mutex;

#[derive(Debug, Default)]
pub(super) struct Stage {
    running: Mutex<Option<Broker>>,
    started: Event,
}

impl Stage {
    pub(super) fn enter(&self, broker: Broker) {
        *self.running.lock() = Some(broker);
        self.started.notify(usize::MAX);
    }

    pub(super) fn leave(&self) -> Option<Broker> {
        self.running.lock().take()
    }

    pub(super) fn current(&self) -> Option<Broker> {
        self.running.lock().clone()
    }

    /// The broker, once there is one.
    pub(super) async fn next(&self) -> Broker {
        loop {
            let started = self.started.listen();
            if let Some(broker) = self.current() {
                return broker;
            }
            started.await;
        }
    }
}
