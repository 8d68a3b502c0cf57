//! Wakers that are kept under the session's lock, and run or dropped outside it.
//!
//! A waker is foreign code. Even dropping one may drop a task, and with it a delivery, which
//! takes the lock.

use std::task::{Poll, Waker};

/// The task, if any, that is parked on one thing.
#[derive(Default)]
pub(crate) struct Waiter(Option<Waker>);

/// What is to be done with wakers once the lock is released.
#[derive(Default)]
pub(crate) struct Wakeups {
    /// Apart from the rest, so that waking one task allocates nothing.
    first: Option<Waker>,
    rest: Vec<Waker>,
    replaced: Vec<Waker>,
}

impl Wakeups {
    pub(crate) fn park<T>(&mut self, waiter: &mut Waiter, waker: &Waker) -> Poll<T> {
        if !waiter.0.as_ref().is_some_and(|parked| parked.will_wake(waker)) {
            self.replaced.extend(waiter.0.replace(waker.clone()));
        }
        Poll::Pending
    }

    /// Does nothing unless a task is parked.
    #[inline]
    pub(crate) fn wake(&mut self, waiter: &mut Waiter) {
        if let Some(waker) = waiter.0.take() {
            match self.first {
                None => self.first = Some(waker),
                Some(_) => self.rest.push(waker),
            }
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none() && self.replaced.is_empty()
    }

    pub(crate) fn run(self) {
        self.first.into_iter().chain(self.rest).for_each(Waker::wake);
    }
}
