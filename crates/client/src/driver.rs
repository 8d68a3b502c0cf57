//! The background task of a client: one link after another, for as long as it is wanted.

use std::{future::poll_fn, pin::pin, sync::Arc};

use fairlane_core::runtime::deadline;
use futures::future::{Either, select};

use crate::{
    backoff::Backoff,
    dial::{Dialer, Established, is_final},
    error::{Error, Result},
    pump::Pump,
    shared::Shared,
    time::jitter,
};

pub(crate) struct Driver {
    shared: Arc<Shared>,
    dialer: Dialer,
    random: fastrand::Rng,
    /// Failures since the session last worked.
    failures: u32,
}

impl Driver {
    pub(crate) fn new(shared: Arc<Shared>, dialer: Dialer) -> Self {
        Self { random: jitter(&*shared.runtime), shared, dialer, failures: 0 }
    }

    /// The session must have been told of `link` already.
    pub(crate) async fn run(mut self, mut link: Established) {
        let shared = self.shared.clone();
        loop {
            let mut pump = Pump::new(&shared, link, self.dialer.options.timeout);
            let cause = pump.run().await;
            if pump.was_online {
                self.failures = 0;
            }
            let wanted = shared.with(|session| session.check_accepting().is_ok());
            let Some(backoff) = self.dialer.options.reconnect.filter(|_| wanted) else {
                shared.with(|session| session.end(cause.clone()));
                return pump.hang_up(&cause).await;
            };
            self.report(&cause);
            pump.hang_up(&cause).await;
            let closing = poll_fn(|cx| shared.with(|session| session.poll_closing(cx.waker())));
            let outcome = match select(closing, pin!(self.reconnect(backoff))).await {
                Either::Left(_) => Err(Error::Closed),
                Either::Right((outcome, _)) => outcome,
            };
            link = match outcome {
                Ok(link) => link,
                Err(cause) => return shared.with(|session| session.end(cause)),
            };
            tracing::info!("reconnected to the broker");
            shared.with(|session| session.connected(link.greeting));
        }
    }

    async fn reconnect(&mut self, backoff: Backoff) -> Result<Established> {
        loop {
            let runtime = &*self.shared.runtime;
            let wait = backoff.jittered(self.failures, &mut self.random);
            runtime.sleep_until(deadline(runtime, wait)).await;
            match self.dialer.dial(runtime).await {
                Err(error) if !is_final(&error) => self.report(&error),
                outcome => return outcome,
            }
        }
    }

    fn report(&mut self, error: &Error) {
        tracing::warn!(%error, "no connection to the broker; trying again");
        self.failures = self.failures.saturating_add(1);
        self.shared.with(|session| session.disconnected(error.clone()));
    }
}

impl Drop for Driver {
    /// If the runtime drops its tasks, nothing is left waiting for this one.
    fn drop(&mut self) {
        let cause = Error::invalid("the client's runtime has shut down");
        self.shared.with(|session| session.end(cause));
    }
}
