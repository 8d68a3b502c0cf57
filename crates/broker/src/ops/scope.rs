//! Where a handle's operations apply, and what they may do.

use std::{future::poll_fn, sync::Arc, task::Poll};

use fairlane_core::{
    Name, Now,
    access::{Access, Permissions},
    engine::Engine,
};

use super::error::OpsError;
use crate::{broker::Broker, host::Host};

impl Broker {
    /// The names of its virtual hosts, in order.
    pub fn virtual_hosts(&self) -> impl Iterator<Item = &Name> {
        self.site.hosts.keys()
    }

    /// A handle whose [operations](crate::ops) apply to `virtual_host`, within `permissions`.
    /// Its other methods, such as [`shutdown`](Self::shutdown), are not restricted.
    #[must_use]
    pub fn scoped(&self, virtual_host: Name, permissions: Arc<dyn Permissions>) -> Self {
        Self { site: self.site.clone(), virtual_host, permissions }
    }

    pub(super) fn host(&self) -> Result<&Arc<Host>, OpsError> {
        let host = self.site.hosts.get(&self.virtual_host);
        host.ok_or_else(|| OpsError::NoVirtualHost(self.virtual_host.clone()))
    }

    pub(super) fn with_engine<T>(
        &self,
        work: impl FnOnce(&mut Engine, Now) -> T,
    ) -> Result<T, OpsError> {
        self.host()?.with(work).ok_or(OpsError::Stopped)
    }

    pub(super) fn permit(&self, access: Access, queue: &str) -> Result<(), OpsError> {
        let forbidden = || OpsError::Forbidden { queue: queue.into(), access };
        self.permissions.allows(access, queue).then_some(()).ok_or_else(forbidden)
    }

    /// Runs `work`, which needs `access` to `queue` and gives `None` if that is not there.
    pub(super) fn with_queue<T>(
        &self,
        access: Access,
        queue: &str,
        work: impl FnOnce(&mut Engine, Now) -> Option<T>,
    ) -> Result<T, OpsError> {
        self.permit(access, queue)?;
        self.with_engine(work)?.ok_or_else(|| OpsError::NoQueue(queue.into()))
    }
}

/// Lets the other tasks of this thread run, between two slices.
pub(super) async fn give_way() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
