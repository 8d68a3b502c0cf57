//! Background tasks that end with their owner.

use fairlane_core::Runtime;
use futures::{
    FutureExt,
    future::{AbortHandle, abortable},
};
use parking_lot::Mutex;

/// Cancels the tasks that it has spawned when it is dropped.
#[derive(Debug, Default)]
pub(crate) struct Tasks(Mutex<Vec<AbortHandle>>);

impl Tasks {
    pub(crate) fn spawn(&self, runtime: &dyn Runtime, task: impl Future + Send + 'static) {
        let (task, handle) = abortable(task);
        self.0.lock().push(handle);
        runtime.spawn(task.map(drop).boxed());
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.0.get_mut().iter().for_each(AbortHandle::abort);
    }
}
