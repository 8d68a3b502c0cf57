//! What a virtual host does on a blocking thread: rounds of work for its store, and closing it.

use std::sync::Arc;

use fairlane_core::{
    protocol::{Fault, ReplyCode},
    store::{Record, Store, StoreError},
};

use super::{
    Ending, Host,
    feed::{Outcome, Round},
};
use crate::error::BrokerError;

/// `Ok(None)` if the store is short of something, and may do better later.
fn unless_exhausted<T>(result: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match result {
        Err(StoreError::Exhausted(cause)) => {
            tracing::debug!(%cause, "the store is short of resources");
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl Host {
    /// Stays for as long as there is work, because waking another thread takes longer than a write.
    pub(super) fn run_rounds(self: &Arc<Self>, first: Round) {
        let mut next = Some(first);
        while let Some(round) = next {
            let outcome = self.store.lock().as_deref_mut().map(|store| self.work(store, round));
            next = match outcome {
                Some(Ok(outcome)) => self.finish_round(&outcome),
                Some(Err(error)) => return self.fail(error),
                None => return,
            };
        }
    }

    fn work(self: &Arc<Self>, store: &mut dyn Store, round: Round) -> Result<Outcome, StoreError> {
        let Round { work, sync, mut errands } = round;
        errands.skip_removed(&work.records);
        let mut outcome = Outcome::default();
        if !work.records.is_empty() {
            outcome.write_stalled = unless_exhausted(store.append(work.records))?.is_none();
        }
        // Loads go before the sync, because consumers are waiting for them.
        if !work.loads.is_empty() {
            let mut payloads = store.load(&work.loads);
            if let Some(failed) =
                payloads.iter().position(|it| matches!(it, Err(StoreError::Failed(_))))
            {
                payloads.swap_remove(failed)?;
            }
            outcome.load_stalled =
                payloads.iter().any(|it| matches!(it, Err(StoreError::Exhausted(_))));
            self.with(|engine, now| engine.loaded(now, work.loads.into_iter().zip(payloads)));
        }
        errands.load(store);
        if sync {
            outcome.synced = unless_exhausted(store.sync())?.is_some();
            outcome.write_stalled = !outcome.synced;
        }
        if outcome.synced {
            self.with(|engine, _| engine.synced(work.commit));
            errands.synced();
        }
        let upkeep = unless_exhausted(store.tidy())?;
        outcome.low_on_space = upkeep.is_none_or(|upkeep| upkeep.low_on_space);
        outcome.more_upkeep = upkeep.is_some_and(|upkeep| upkeep.more);
        Ok(outcome)
    }

    /// After a failed write nobody knows what the disk holds, so only a restart is safe.
    fn fail(self: &Arc<Self>, error: StoreError) {
        tracing::error!(virtual_host = ?self.name, %error, "the store has failed; stopping");
        self.lifecycle.fail(BrokerError::new(&self.name, error));
        self.end(Ending::Abrupt(Some(Fault::new(
            ReplyCode::INTERNAL_ERROR,
            "the broker's store has failed",
        ))));
    }

    /// Lets go of the store, which is closed cleanly if there are `last_records`.
    pub(super) fn release_store(&self, last_records: Option<Vec<Record>>) {
        let Some(mut store) = self.store.lock().take() else { return };
        if let Some(records) = last_records {
            let appended = if records.is_empty() { Ok(()) } else { store.append(records) };
            if let Err(error) = unless_exhausted(appended).and_then(|_| store.close()) {
                tracing::error!(virtual_host = ?self.name, %error, "the store could not be closed");
                self.lifecycle.fail(BrokerError::new(&self.name, error));
            }
        }
        drop(store);
        self.lifecycle.update(|state| state.open_stores -= 1);
    }
}
