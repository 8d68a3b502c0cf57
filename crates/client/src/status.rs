//! The state of a connection, and who is watching it.

use std::{
    collections::VecDeque,
    task::{Poll, Waker},
};

use slab::Slab;

use crate::{
    error::Error,
    wake::{Waiter, Wakeups},
};

/// The most changes kept for a watcher that does not look. Older ones are dropped.
const UNSEEN_LIMIT: usize = 32;

/// The state of a client's connection.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Status {
    /// All is well.
    Connected,
    /// The broker is short of memory or disk, as it says here. Publishes wait; the rest goes on.
    Blocked(String),
    /// The connection was lost, or the latest attempt to restore it failed, with this error.
    /// Requests wait.
    Reconnecting(Error),
    /// The client has stopped for good: with [`Error::Closed`] if it was asked to.
    Closed(Error),
}

struct Watcher {
    unseen: VecDeque<Status>,
    waiter: Waiter,
}

pub(crate) struct StatusBoard {
    current: Status,
    watchers: Slab<Watcher>,
}

impl StatusBoard {
    pub(crate) fn new() -> Self {
        Self { current: Status::Connected, watchers: Slab::new() }
    }

    pub(crate) fn current(&self) -> &Status {
        &self.current
    }

    pub(crate) fn announce(&mut self, status: Status, wakeups: &mut Wakeups) {
        for (_, watcher) in &mut self.watchers {
            if watcher.unseen.len() == UNSEEN_LIMIT {
                watcher.unseen.pop_front();
            }
            watcher.unseen.push_back(status.clone());
            wakeups.wake(&mut watcher.waiter);
        }
        self.current = status;
    }

    pub(crate) fn watch(&mut self) -> usize {
        let unseen = VecDeque::from([self.current.clone()]);
        self.watchers.insert(Watcher { unseen, waiter: Waiter::default() })
    }

    pub(crate) fn poll_change(
        &mut self,
        watcher: usize,
        waker: &Waker,
        wakeups: &mut Wakeups,
    ) -> Poll<Option<Status>> {
        let watcher = &mut self.watchers[watcher];
        match (watcher.unseen.pop_front(), &self.current) {
            (Some(status), _) => Poll::Ready(Some(status)),
            (None, Status::Closed(_)) => Poll::Ready(None),
            (None, _) => wakeups.park(&mut watcher.waiter, waker),
        }
    }

    pub(crate) fn unwatch(&mut self, watcher: usize, wakeups: &mut Wakeups) {
        wakeups.wake(&mut self.watchers.remove(watcher).waiter);
    }
}
