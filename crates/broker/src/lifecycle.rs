//! Whether a broker is running, and what must end before it has stopped.

use std::sync::Arc;

use event_listener::Event;
use parking_lot::Mutex;

use crate::error::BrokerError;

#[derive(Default)]
pub(crate) struct State {
    pub(crate) stopping: bool,
    pub(crate) connections: usize,
    pub(crate) open_stores: usize,
    /// The first failure of a store.
    pub(crate) failure: Option<BrokerError>,
}

#[derive(Default)]
pub(crate) struct Lifecycle {
    state: Mutex<State>,
    /// Signalled only once the broker is stopping, so that a running one wakes nobody.
    changed: Event,
}

impl Lifecycle {
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let stopping = state.stopping;
        drop(state);
        if stopping {
            self.changed.notify(usize::MAX);
        }
        result
    }

    /// Waits until the broker is stopping and `condition` holds.
    pub(crate) async fn stopping_and(&self, condition: impl Fn(&State) -> bool) {
        loop {
            let changed = self.changed.listen();
            if Some(self.state.lock()).is_some_and(|state| state.stopping && condition(&state)) {
                return;
            }
            changed.await;
        }
    }

    pub(crate) fn fail(&self, error: BrokerError) {
        self.update(|state| {
            state.stopping = true;
            state.failure.get_or_insert(error);
        });
    }

    /// Counts a connection for as long as the ticket lives.
    pub(crate) fn admit(self: &Arc<Self>) -> Ticket {
        let ahead = self.update(|state| {
            state.connections += 1;
            state.connections - 1
        });
        Ticket { lifecycle: self.clone(), ahead }
    }
}

pub(crate) struct Ticket {
    lifecycle: Arc<Lifecycle>,
    /// How many connections there were before this one.
    pub(crate) ahead: usize,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.lifecycle.update(|state| state.connections -= 1);
    }
}
