//! Shows the ledger all that passes the broker's end of a link.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use fairlane_core::{
    Link,
    link::{BrokerLink, LinkError, Peer},
    protocol::{Event, Request},
};
use parking_lot::Mutex;

use crate::ledger::{Ledger, LinkId};

pub(crate) struct Tap {
    inner: BrokerLink,
    ledger: Arc<Mutex<Ledger>>,
    id: LinkId,
    /// The events at the front of the broker's batch that have been shown and not taken.
    shown: usize,
}

impl Tap {
    pub(crate) fn new(inner: BrokerLink, ledger: Arc<Mutex<Ledger>>) -> Self {
        let id = ledger.lock().open_link();
        Self { inner, ledger, id, shown: 0 }
    }
}

type Progress = Poll<Result<(), LinkError>>;

impl Link<Event, Request> for Tap {
    fn poll_send(&mut self, cx: &mut Context<'_>, batch: &mut Vec<Event>) -> Progress {
        batch.iter().skip(self.shown).for_each(|event| self.ledger.lock().event(self.id, event));
        let progress = self.inner.poll_send(cx, batch);
        self.shown = batch.len();
        progress
    }

    fn poll_recv(&mut self, cx: &mut Context<'_>, batch: &mut Vec<Request>) -> Progress {
        // A broker reads on only when it has dealt with what it has.
        self.ledger.lock().handled(self.id);
        let before = batch.len();
        let progress = self.inner.poll_recv(cx, batch);
        let mut ledger = self.ledger.lock();
        batch[before..].iter().for_each(|request| ledger.request(self.id, request));
        if let Poll::Ready(Err(_)) = progress {
            ledger.end_link(self.id);
        }
        progress
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Progress {
        self.inner.poll_close(cx)
    }

    fn peer(&self) -> Peer {
        self.inner.peer()
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.ledger.lock().end_link(self.id);
    }
}
