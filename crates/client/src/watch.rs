//! Following a connection's state.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use futures::Stream;

use crate::{session::Session, shared::Shared, status::Status};

/// A connection's current [`Status`], then each change, up to [`Status::Closed`].
///
/// It does not keep the connection open. If it is not read, only the latest 32 changes are kept.
#[derive(Debug)]
#[must_use = "a stream does nothing unless it is polled"]
pub struct Watch {
    shared: Arc<Shared>,
    watcher: usize,
}

impl Watch {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        Self { watcher: shared.with(Session::watch), shared: shared.clone() }
    }
}

impl Stream for Watch {
    type Item = Status;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Status>> {
        self.shared.poll(cx, |session, waker| session.poll_status(self.watcher, waker))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.shared.with(|session| session.unwatch(self.watcher));
    }
}
