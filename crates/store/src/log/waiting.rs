//! Groups that wait for space on a full disk.
//!
//! Space only comes back when messages are removed, so removals cannot wait behind these groups. An
//! ack takes effect at once. Any other removal does when its own group has nothing left to add, so
//! that the message cannot have been moved somewhere that is still unwritten.

use std::{collections::BTreeMap, mem};

use fairlane_core::{
    Message,
    store::{ItemId, Record},
};

use crate::catalog::Catalog;

#[derive(Default)]
struct Group {
    /// The ids that it was given to add, in increasing order.
    added: Vec<u64>,
    /// How many of those still wait.
    adding: usize,
    removing: Vec<ItemId>,
}

#[derive(Default)]
pub(super) struct Waiting {
    /// By order of arrival.
    groups: BTreeMap<u64, Group>,
    /// The record that adds each item, and its group.
    items: BTreeMap<u64, (Record, u64)>,
}

impl Waiting {
    pub(super) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// Takes a group, and says whether any of it was applied to `catalog` at once.
    pub(super) fn push(&mut self, records: Vec<Record>, catalog: &mut Catalog) -> bool {
        let number = self.groups.last_key_value().map_or(0, |(number, _)| number + 1);
        let (mut group, mut acked, mut changed) = (Group::default(), Vec::new(), false);
        for record in records {
            match record {
                Record::Define(ItemId(id), _) | Record::Enqueue(ItemId(id), ..) => {
                    group.added.push(id);
                    self.items.insert(id, (record, number));
                }
                Record::Update(ItemId(id), history) => {
                    if catalog.contains(id) || self.items.contains_key(&id) {
                        catalog.histories.insert(id, history);
                        changed = true;
                    }
                }
                Record::Remove(ids) => group.removing.extend(ids),
                Record::Ack(ids) => {
                    acked.extend(ids);
                    changed = true;
                }
            }
        }
        group.adding = group.added.len();
        let is_own = |id: &ItemId| group.added.binary_search(&id.0).is_ok();
        let (own, others) = group.removing.iter().partition(|id| is_own(id));
        group.removing = others;
        let mut finished = Vec::from_iter((group.adding == 0).then_some(number));
        self.groups.insert(number, group);
        self.settle(number, [own, acked].concat(), catalog, &mut finished);
        while let Some(number) = finished.pop() {
            let ids = self.groups.get_mut(&number).map(|group| mem::take(&mut group.removing));
            self.settle(number, ids.unwrap_or_default(), catalog, &mut finished);
            changed = true;
        }
        changed
    }

    /// Removes the messages among `ids` for group `number`, and notes each group that this leaves
    /// with nothing to add. Definitions stay until the group's turn, since an earlier group may
    /// still need them.
    fn settle(
        &mut self,
        number: u64,
        ids: Vec<ItemId>,
        catalog: &mut Catalog,
        finished: &mut Vec<u64>,
    ) {
        let mut definitions = Vec::new();
        for ItemId(id) in ids {
            if catalog.is_definition(id)
                || matches!(self.items.get(&id), Some((Record::Define(..), _)))
            {
                definitions.push(ItemId(id));
                continue;
            }
            catalog.remove(&(id..=id));
            if let Some((_, owner)) = self.items.remove(&id) {
                let group = self.groups.get_mut(&owner).expect("an item's group waits with it");
                group.adding -= 1;
                finished.extend((group.adding == 0).then_some(owner));
            }
        }
        if let Some(group) = self.groups.get_mut(&number) {
            group.removing.extend(definitions);
            if group.adding == 0 && group.removing.is_empty() {
                self.groups.remove(&number);
            }
        }
    }

    /// What is left of the oldest group.
    pub(super) fn front(&self) -> Option<Vec<Record>> {
        let (_, group) = self.groups.first_key_value()?;
        let items = group.added.iter().filter_map(|id| Some(self.items.get(id)?.0.clone()));
        Some(items.chain([Record::Remove(group.removing.clone())]).collect())
    }

    pub(super) fn pop_front(&mut self) {
        for id in self.groups.pop_first().into_iter().flat_map(|(_, group)| group.added) {
            self.items.remove(&id);
        }
    }

    pub(super) fn message(&self, id: u64) -> Option<Message> {
        match self.items.get(&id)? {
            (Record::Enqueue(_, _, message), _) => Some(message.clone()),
            _ => None,
        }
    }
}
