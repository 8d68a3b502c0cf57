//! What operators ask of a store. It rides along with the next round of the engine's own work.

use fairlane_core::{
    Message,
    store::{ItemId, Record, Store},
};
use foldhash::{HashMap, HashSet};
use futures::channel::oneshot::{self, Receiver, Sender};

/// The messages that could be read. One that is missing has been removed, or is damaged.
pub(super) type Loaded = HashMap<ItemId, Message>;

/// An errand that cannot be done is dropped, which tells whoever waits for it.
#[derive(Default)]
pub(super) struct Errands {
    loads: Vec<(Vec<ItemId>, Sender<Loaded>)>,
    syncs: Vec<Sender<()>>,
}

impl Errands {
    pub(super) fn ask_to_load(&mut self, ids: Vec<ItemId>) -> Receiver<Loaded> {
        let (sender, receiver) = oneshot::channel();
        self.loads.push((ids, sender));
        receiver
    }

    pub(super) fn ask_to_sync(&mut self) -> Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        self.syncs.push(sender);
        receiver
    }

    pub(super) fn is_empty(&self) -> bool {
        self.loads.is_empty() && self.syncs.is_empty()
    }

    pub(super) fn await_sync(&self) -> bool {
        !self.syncs.is_empty()
    }

    /// The ids were current when the last round began, so only this one's `records` can end them.
    pub(super) fn skip_removed(&mut self, records: &[Record]) {
        if self.loads.is_empty() {
            return;
        }
        let removals = records.iter().filter_map(|record| match record {
            Record::Remove(ids) | Record::Ack(ids) => Some(ids),
            _ => None,
        });
        let removed: HashSet<_> = removals.flatten().collect();
        self.loads.iter_mut().for_each(|(ids, _)| ids.retain(|id| !removed.contains(id)));
    }

    pub(super) fn load(&mut self, store: &mut dyn Store) {
        for (ids, asker) in self.loads.drain(..).filter(|(_, asker)| !asker.is_canceled()) {
            let results = ids.iter().zip(store.load(&ids));
            let loaded = results.filter_map(|(id, result)| Some((*id, result.ok()?)));
            asker.send(loaded.collect()).ok();
        }
    }

    pub(super) fn synced(self) {
        for asker in self.syncs {
            asker.send(()).ok();
        }
    }
}
