//! Where test clients find the broker, which comes and goes.

use event_listener::Event;
use fairlane_broker::Broker;
use futures::FutureExt;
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

    /// One whose store has failed would drop each link, and a test's clients redial at once.
    pub(super) fn serving(&self) -> Option<Broker> {
        self.current().filter(|broker| broker.stopping().now_or_never().is_none())
    }

    /// The broker, once there is one that serves.
    pub(super) async fn next(&self) -> Broker {
        loop {
            let started = self.started.listen();
            if let Some(broker) = self.serving() {
                return broker;
            }
            started.await;
        }
    }
}
