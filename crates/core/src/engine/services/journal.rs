//! The records that wait for the store, and how far it has synced.

use std::mem;

use crate::{
    protocol::weight,
    store::{Definition, ItemId, Record},
};

/// Names one group of records. Later groups compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Commit(u64);

#[derive(Default)]
pub(crate) struct Journal {
    /// Without a store nothing is durable, and nothing waits.
    pub(crate) enabled: bool,
    last_id: ItemId,
    records: Vec<Record>,
    /// The weight of the messages in `records`.
    pub(crate) unwritten_bytes: usize,
    /// Counts every change, so that a caller can tell whether it made any.
    pub(crate) changes: u64,
    taken: Commit,
    pub(crate) synced: Commit,
    awaited: bool,
    /// Acks now stand or fall with the rest of their group.
    pub(crate) in_transaction: bool,
}

impl Journal {
    #[inline]
    pub(crate) fn next_id(&mut self) -> ItemId {
        self.last_id.0 += 1;
        self.last_id
    }

    /// No item so far has a higher id.
    pub(crate) fn last_id(&self) -> ItemId {
        self.last_id
    }

    /// Starts writing, with ids above `highest`.
    pub(crate) fn enable(&mut self, highest: ItemId) {
        self.enabled = true;
        self.last_id = self.last_id.max(highest);
    }

    #[inline]
    pub(crate) fn write(&mut self, record: Record) {
        if let Record::Enqueue(.., message) = &record {
            self.unwritten_bytes += weight(message);
        }
        self.changes += 1;
        self.records.push(record);
    }

    /// Stores a definition if it is `durable` and there is a store.
    pub(crate) fn define(
        &mut self,
        durable: bool,
        definition: impl FnOnce() -> Definition,
    ) -> Option<ItemId> {
        (durable && self.enabled).then(|| {
            let id = self.next_id();
            self.write(Record::Define(id, Box::new(definition())));
            id
        })
    }

    #[inline]
    pub(crate) fn remove(&mut self, id: ItemId) {
        if let Some(Record::Remove(ids)) = self.records.last_mut() {
            self.changes += 1;
            ids.push(id);
        } else {
            self.write(Record::Remove(vec![id]));
        }
    }

    /// Removes a message that is done with.
    #[inline]
    pub(crate) fn ack(&mut self, id: ItemId) {
        match self.records.last_mut() {
            _ if self.in_transaction => self.remove(id),
            Some(Record::Ack(ids)) => {
                self.changes += 1;
                ids.push(id);
            }
            _ => self.write(Record::Ack(vec![id])),
        }
    }

    /// The commit that will make all changes so far safe, which someone now waits for.
    #[inline]
    pub(crate) fn await_commit(&mut self) -> Commit {
        self.awaited = true;
        Commit(self.taken.0 + 1)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// Ends a group. Returns its records, its name, and whether anyone waits for it.
    pub(crate) fn take(&mut self) -> (Vec<Record>, Commit, bool) {
        self.taken.0 += 1;
        self.unwritten_bytes = 0;
        (mem::take(&mut self.records), self.taken, mem::take(&mut self.awaited))
    }
}
