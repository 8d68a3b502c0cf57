//! A store that the test works by hand, and an engine beside it.

use std::{collections::BTreeMap, time::Duration};

use fairlane_core::{
    Message, Now, Table,
    engine::{Commit, Config, Engine},
    protocol::{Event, Request},
    store::{Item, ItemId, Record, Store, StoreError},
};

use crate::rig::{Rig, declaration, ms};

#[derive(Default)]
pub(crate) struct Shelf {
    pub(crate) items: BTreeMap<ItemId, Item>,
    pub(crate) messages: BTreeMap<ItemId, Message>,
}

impl Store for Shelf {
    fn recover(&mut self, restore: &mut dyn FnMut(Item)) -> Result<ItemId, StoreError> {
        self.items.values().cloned().for_each(restore);
        Ok(self.items.keys().next_back().copied().unwrap_or_default())
    }

    fn append(&mut self, records: Vec<Record>) -> Result<(), StoreError> {
        for record in records {
            match record {
                Record::Define(id, definition) => {
                    _ = self.items.insert(id, Item::Definition(id, definition))
                }
                Record::Enqueue(id, placement, message) => {
                    self.items.insert(id, Item::Message(id, placement, Default::default()));
                    self.messages.insert(id, message);
                }
                Record::Update(id, new) => {
                    let Some(Item::Message(.., history)) = self.items.get_mut(&id) else {
                        panic!("no {id:?}")
                    };
                    *history = new;
                }
                Record::Remove(ids) | Record::Ack(ids) => {
                    ids.iter().for_each(|id| assert!(self.items.remove(id).is_some()))
                }
            }
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    fn load(&mut self, ids: &[ItemId]) -> Vec<Result<Message, StoreError>> {
        let load = |id| {
            self.messages.get(id).cloned().ok_or_else(|| StoreError::Damaged("on the shelf".into()))
        };
        ids.iter().inspect(|id| assert!(self.items.contains_key(id))).map(load).collect()
    }

    fn close(&mut self) -> Result<(), StoreError> {
        Ok(())
    }
}

pub(crate) struct Stored {
    pub(crate) rig: Rig,
    pub(crate) shelf: Shelf,
    pub(crate) config: Config,
}

impl Stored {
    pub(crate) fn new(memory_budget: usize, arguments: Table) -> Self {
        let mut config = Config::default();
        config.limits.memory_budget = memory_budget;
        let mut stored = Self::start(config, Shelf::default(), ms(1000));
        stored.rig.send(stored.rig.admin, Request::call(1, declaration("jobs", arguments)));
        stored.rig.send(stored.rig.admin, Request::call(1, declaration("dead", Table::new())));
        stored.work();
        assert_eq!(stored.rig.answers(stored.rig.admin).len(), 2);
        stored
    }

    pub(crate) fn start(config: Config, mut shelf: Shelf, at: Duration) -> Self {
        let engine = Engine::recover(config.clone(), Now::simulated(at), &mut shelf).unwrap();
        Self { rig: Rig::around(engine, at), shelf, config }
    }

    pub(crate) fn restart_at(mut self, at: Duration) -> Self {
        self.shelf.append(self.rig.engine.stop()).unwrap();
        Self::start(self.config, self.shelf, at)
    }

    /// One round, without the sync.
    pub(crate) fn round(&mut self) -> Commit {
        let work = self.rig.engine.take_store_work();
        self.shelf.append(work.records).unwrap();
        if !work.loads.is_empty() {
            let payloads = self.shelf.load(&work.loads);
            self.rig.engine.loaded(self.rig.now(), work.loads.into_iter().zip(payloads));
        }
        work.commit
    }

    pub(crate) fn work(&mut self) {
        while self.rig.engine.has_store_work() {
            let commit = self.round();
            self.rig.engine.synced(commit);
        }
    }

    /// The sequence numbers of the confirms that have arrived.
    pub(crate) fn confirms(&mut self) -> Vec<u64> {
        self.rig.take(self.rig.admin, |event| {
            if let Event::Confirm { sequence, .. } = event { Some(*sequence) } else { None }
        })
    }
}
