//! Waiting for the broker's word on a publish.

use std::{
    ops::Deref,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use crate::{error::Result, session::Posted, shared::Shared};

/// The outcome of a publish, which is given up if this is dropped first.
#[derive(Debug)]
pub(crate) struct Outcome<S: Deref<Target = Shared>> {
    shared: S,
    posted: Option<Posted>,
}

impl<S: Deref<Target = Shared>> Outcome<S> {
    #[inline]
    pub(crate) fn new(shared: S, posted: Posted) -> Self {
        Self { shared, posted: Some(posted) }
    }

    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let posted = self.posted.expect("a finished future is not polled again");
        let outcome = self.shared.poll(cx, |session, waker| session.poll_outcome(posted, waker));
        self.posted = self.posted.filter(|_| outcome.is_pending());
        outcome
    }
}

impl<S: Deref<Target = Shared>> Drop for Outcome<S> {
    #[inline]
    fn drop(&mut self) {
        if let Some(posted) = self.posted {
            self.shared.with(|session| session.abandon_outcome(posted));
        }
    }
}

/// The broker's confirm of a [pipelined](crate::Publish::pipelined) publish, as a future.
///
/// Dropping it does not take the message back.
#[derive(Debug)]
#[must_use = "only the confirmation tells whether the message arrived"]
pub struct Confirmation(pub(crate) Outcome<Arc<Shared>>);

impl Future for Confirmation {
    type Output = Result<()>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        self.0.poll(cx)
    }
}
