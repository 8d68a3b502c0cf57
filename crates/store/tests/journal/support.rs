//! Records to write, and ways to see what a store holds.

use std::{collections::BTreeMap, ops::Range};

use fairlane_core::{
    Message, Properties,
    protocol::QueueDeclaration,
    store::{
        Definition, History, Item, ItemId, Placement, Record, Storage, Store, StoreError, Upkeep,
    },
};
use fairlane_store::{Journal, MemoryDisk};

pub(crate) const SEGMENT: u64 = 8 << 10;
pub(crate) const QUEUE: ItemId = ItemId(1);

pub(crate) struct Opened {
    pub(crate) store: Box<dyn Store>,
    pub(crate) items: Vec<Item>,
    pub(crate) highest: ItemId,
}

impl Opened {
    pub(crate) fn of(mut journal: Journal) -> Result<Self, StoreError> {
        let (mut store, mut items) = (journal.open("/")?, Vec::new());
        let highest = store.recover(&mut |item| items.push(item))?;
        Ok(Self { store, items, highest })
    }

    pub(crate) fn histories(&self) -> BTreeMap<u64, History> {
        let history = |item: &Item| match item {
            Item::Message(id, _, history) => Some((id.0, *history)),
            Item::Definition(..) => None,
        };
        self.items.iter().filter_map(history).collect()
    }

    pub(crate) fn message_ids(&self) -> Vec<u64> {
        self.histories().into_keys().collect()
    }

    pub(crate) fn load(&mut self, ids: &[u64]) -> Vec<Result<Message, StoreError>> {
        self.store.load(&ids.iter().copied().map(ItemId).collect::<Vec<_>>())
    }

    /// Checks that these messages read back as [`enqueue`] wrote them.
    pub(crate) fn assert_loads(&mut self, ids: &[u64]) {
        let loaded: Vec<_> = self.load(ids).into_iter().map(Result::unwrap).collect();
        assert_eq!(loaded, ids.iter().copied().map(message).collect::<Vec<_>>());
    }

    /// A round as the broker does it.
    pub(crate) fn commit(&mut self, records: Vec<Record>) {
        self.store.append(records).unwrap();
        self.store.sync().unwrap();
        self.tidy();
    }

    pub(crate) fn tidy(&mut self) -> Upkeep {
        let upkeep = (0..10_000).map(|_| self.store.tidy().unwrap()).find(|upkeep| !upkeep.more);
        upkeep.expect("upkeep never ends")
    }

    /// Commits each of `ids` in a group of its own.
    pub(crate) fn fill(&mut self, ids: Range<u64>) {
        ids.for_each(|id| self.commit(vec![enqueue(id)]));
    }
}

pub(crate) fn journal(disk: &MemoryDisk) -> Journal {
    Journal::in_memory(disk).unwrap().segment_size(SEGMENT)
}

pub(crate) fn open(disk: &MemoryDisk) -> Opened {
    Opened::of(journal(disk)).unwrap()
}

pub(crate) fn body(id: u64) -> Vec<u8> {
    format!("<job {id}>{}", "x".repeat((id * 37 % 300) as usize)).into_bytes()
}

pub(crate) fn message(id: u64) -> Message {
    Message::new("", "jobs", Properties::NONE, &body(id)).unwrap()
}

pub(crate) fn placement(id: u64) -> Placement {
    let bit = |n: u32| id >> n & 1 == 1;
    Placement {
        queue: QUEUE,
        ready_at: 1_800_000_000_000_000 + id,
        delayed: bit(0),
        expires: bit(1),
        dead_letter: bit(2),
        priority: id as u8,
        body_len: body(id).len() as u32,
        key: bit(3).then(|| "k".repeat(id as usize % 3).into()),
    }
}

pub(crate) fn enqueue(id: u64) -> Record {
    Record::Enqueue(ItemId(id), placement(id), message(id))
}

pub(crate) fn queue(name: &str) -> Box<Definition> {
    let name = name.parse().unwrap();
    Box::new(Definition::Queue(QueueDeclaration { name, durable: true, ..Default::default() }))
}

pub(crate) fn define(id: u64) -> Record {
    Record::Define(ItemId(id), queue(&format!("queue {id}")))
}

pub(crate) fn attempts(attempts: u16) -> History {
    History { attempts, ..History::default() }
}

pub(crate) fn update(id: u64, count: u16) -> Record {
    Record::Update(ItemId(id), attempts(count))
}

pub(crate) fn remove(ids: impl IntoIterator<Item = u64>) -> Record {
    Record::Remove(ids.into_iter().map(ItemId).collect())
}
