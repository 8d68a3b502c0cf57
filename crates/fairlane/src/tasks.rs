//! Background tasks that end with their owner.

use fairlane_core::Runtime;
use futures::{
    FutureExt,
    future::{RemoteHandle, join_all},
};
use parking_lot::Mutex;

/// Cancels the tasks that it has spawned when it is dropped.
#[derive(Debug, Default)]
pub(crate) struct Tasks(Mutex<Vec<RemoteHandle<()>>>);

impl Tasks {
    pub(crate) fn spawn(
        &self,
        runtime: &dyn Runtime,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        let (task, handle) = task.remote_handle();
        self.0.lock().push(handle);
        runtime.spawn(task.boxed());
    }

    /// Waits for the tasks so far to end by themselves.
    pub(crate) fn join(&self) -> impl Future + Unpin + use<> {
        join_all(std::mem::take(&mut *self.0.lock()))
    }
}
