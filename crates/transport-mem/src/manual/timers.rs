//! Virtual time, and those who wait for it.

use std::{
    collections::BTreeMap,
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use crate::sync::Mutex;

/// A deadline, then a number that keeps equal deadlines in the order that they were set.
type Key = (Duration, u64);

pub(super) struct Timers(Mutex<State>);

#[derive(Default)]
struct State {
    elapsed: Duration,
    waiting: BTreeMap<Key, Waker>,
    created: u64,
}

impl Timers {
    pub(super) fn new() -> Self {
        Self(Mutex::new(State::default()))
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.0.lock().elapsed
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.0.lock().waiting.first_key_value().map(|((deadline, _), _)| *deadline)
    }

    /// Moves the time to the next deadline and wakes those who wait for it, which is `true`; or
    /// to `limit`, if that comes first.
    pub(super) fn step(&self, limit: Duration) -> bool {
        let mut state = self.0.lock();
        let next = state.waiting.first_key_value().map_or(limit, |((next, _), _)| limit.min(*next));
        state.elapsed = state.elapsed.max(next);
        let mut due = Vec::new();
        while let Some(first) = state.waiting.first_entry().filter(|first| first.key().0 <= next) {
            due.push(first.remove());
        }
        drop(state);
        let has_fired = !due.is_empty();
        due.into_iter().for_each(Waker::wake);
        has_fired
    }

    pub(super) fn sleep_until(self: &Arc<Self>, deadline: Duration) -> Sleep {
        let mut state = self.0.lock();
        state.created += 1;
        Sleep { timers: self.clone(), key: (deadline, state.created) }
    }

    /// Lets go of the wakers, which may own the futures that own this.
    pub(super) fn clear(&self) {
        let waiting = mem::take(&mut self.0.lock().waiting);
        drop(waiting);
    }
}

pub(super) struct Sleep {
    timers: Arc<Timers>,
    key: Key,
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.timers.0.lock();
        if state.elapsed >= self.key.0 {
            return Poll::Ready(());
        }
        let replaced = state.waiting.insert(self.key, cx.waker().clone());
        drop(state);
        drop(replaced);
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        let waker = self.timers.0.lock().waiting.remove(&self.key);
        drop(waker);
    }
}
