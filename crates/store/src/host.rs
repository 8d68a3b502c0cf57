//! The [`Store`] of one virtual host: a log that is used in the right order, and not after a failure.

use std::{mem, sync::Arc};

use fairlane_core::{
    Message,
    store::{Item, ItemId, Record, Store, StoreError, Upkeep},
};

use crate::{Result, disk::Folder, files::Files, log::Log};

enum Phase {
    Unread(Files),
    Open(Box<Log>),
    /// It cannot be used, for this reason.
    Ended(String),
}

pub(crate) struct HostStore {
    phase: Phase,
    segment_size: u64,
    /// Keeps the whole journal locked until this store ends.
    root: Option<Arc<dyn Folder>>,
}

impl HostStore {
    pub(crate) fn new(files: Files, segment_size: u64, root: Arc<dyn Folder>) -> Self {
        Self { phase: Phase::Unread(files), segment_size, root: Some(root) }
    }

    fn end(&mut self, reason: String) {
        (self.phase, self.root) = (Phase::Ended(reason), None);
    }

    fn refusal(&self) -> StoreError {
        StoreError::Failed(match &self.phase {
            Phase::Unread(_) => "the store must be recovered before it is used".into(),
            Phase::Open(_) => "the store has been recovered already".into(),
            Phase::Ended(reason) => reason.as_str().into(),
        })
    }

    /// Runs `change`, and after a failure lets nothing else run: a later sync could succeed
    /// without the earlier data.
    fn change<T>(&mut self, change: impl FnOnce(&mut Log) -> Result<T>) -> Result<T> {
        let Phase::Open(log) = &mut self.phase else { return Err(self.refusal()) };
        let outcome = change(log);
        if let Err(StoreError::Failed(error)) = &outcome {
            self.end(error.to_string());
        }
        outcome
    }
}

impl Store for HostStore {
    fn recover(&mut self, restore: &mut dyn FnMut(Item)) -> Result<ItemId> {
        let files = match mem::replace(&mut self.phase, Phase::Ended(String::new())) {
            Phase::Unread(files) => files,
            phase => {
                self.phase = phase;
                return Err(self.refusal());
            }
        };
        let log = Log::recover(files, self.segment_size, restore)
            .inspect_err(|error| self.end(error.to_string()))?;
        let highest_id = log.highest_id();
        self.phase = Phase::Open(Box::new(log));
        Ok(highest_id)
    }

    fn append(&mut self, records: Vec<Record>) -> Result<()> {
        self.change(|log| if records.is_empty() { Ok(()) } else { log.append(records) })
    }

    fn sync(&mut self) -> Result<()> {
        self.change(Log::sync)
    }

    fn load(&mut self, ids: &[ItemId]) -> Vec<Result<Message>> {
        match &mut self.phase {
            Phase::Open(log) => log.load(ids),
            _ => ids.iter().map(|_| Err(self.refusal())).collect(),
        }
    }

    fn tidy(&mut self) -> Result<Upkeep> {
        self.change(Log::tidy)
    }

    fn close(&mut self) -> Result<()> {
        self.change(Log::close)?;
        self.end("the store has been closed".to_owned());
        Ok(())
    }
}
