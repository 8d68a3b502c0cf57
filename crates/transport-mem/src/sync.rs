//! The primitives that waking is built on, so that loom can stand in for them.

use std::sync::PoisonError;
pub(crate) use std::{
    sync::{self as primitives, Condvar, MutexGuard},
    thread,
};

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
