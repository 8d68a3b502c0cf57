//! The primitives that waking is built on, for which loom stands in during unit tests.

use std::sync::PoisonError;
#[cfg(not(test))]
pub(crate) use std::{sync as primitives, thread};

#[cfg(test)]
pub(crate) use loom::{sync as primitives, thread};
pub(crate) use primitives::{Condvar, MutexGuard};

/// A mutex that stays usable after a panic, so that a failing test reports its own failure.
pub(crate) struct Mutex<T>(primitives::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(primitives::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
