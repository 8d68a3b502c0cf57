//! Numbered jobs, and the account of which were confirmed and which were done.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, ensure};
use fairlane::{Error, Queue};
use futures::{StreamExt, TryStreamExt, stream};

/// How many confirms each producer keeps outstanding.
const WINDOW: usize = 200;

#[derive(Default)]
pub(crate) struct Ledger {
    issued: Cell<u64>,
    confirmed: Cell<u64>,
    /// Jobs that were confirmed and are not yet done.
    owed: RefCell<BTreeSet<u64>>,
    done: RefCell<HashSet<u64>>,
}

impl Ledger {
    /// Publishes new jobs until this future is dropped.
    pub(crate) async fn produce(&self, queue: &Queue) -> Result<()> {
        let publishes = stream::repeat_with(|| self.publish(queue));
        publishes.buffer_unordered(WINDOW).try_collect().await
    }

    async fn publish(&self, queue: &Queue) -> Result<()> {
        let job = self.issued.replace(self.issued.get() + 1);
        match queue.publish(body(job)).await {
            Ok(()) => self.confirm(job),
            // The broker has promised nothing about these.
            Err(Error::OutcomeUnknown(_) | Error::Nacked) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn confirm(&self, job: u64) {
        self.confirmed.update(|count| count + 1);
        // A worker can be quicker than the confirm.
        if !self.done.borrow().contains(&job) {
            self.owed.borrow_mut().insert(job);
        }
    }

    /// Records a job as done. Fails if its body is not as it was published.
    pub(crate) fn finish(&self, received: &[u8]) -> Result<()> {
        let job = u64::from_le_bytes(*received.first_chunk().context("a body was cut short")?);
        ensure!(job < self.issued.get() && received == body(job), "job {job} is damaged");
        self.done.borrow_mut().insert(job);
        self.owed.borrow_mut().remove(&job);
        Ok(())
    }

    pub(crate) fn confirmed(&self) -> u64 {
        self.confirmed.get()
    }

    pub(crate) fn owed(&self) -> usize {
        self.owed.borrow().len()
    }

    pub(crate) fn check_nothing_is_owed(&self) -> Result<()> {
        let first: Vec<_> = self.owed.borrow().iter().copied().take(10).collect();
        ensure!(first.is_empty(), "{} confirmed jobs are lost, first {first:?}", self.owed());
        Ok(())
    }
}

/// The job's number, repeated to a length that mostly fits in a disk page and now and then does not.
fn body(job: u64) -> Vec<u8> {
    let repeats = if job.is_multiple_of(97) { 5_000 } else { 1 + job % 128 };
    job.to_le_bytes().repeat(repeats as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_lost_and_damaged_jobs() {
        let ledger = Ledger { issued: Cell::new(3), ..Ledger::default() };
        ledger.finish(&body(1)).unwrap();
        ledger.confirm(1);
        ledger.confirm(2);
        assert!(ledger.finish(&body(2)[..8]).is_err());
        assert!(ledger.check_nothing_is_owed().is_err());

        ledger.finish(&body(2)).unwrap();
        ledger.check_nothing_is_owed().unwrap();
    }
}
