//! Every queue, by id and by name.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use slotmap::SlotMap;

use super::Queue;
use crate::engine::ids::QueueId;

#[derive(Default)]
pub(crate) struct Queues {
    by_id: SlotMap<QueueId, Box<Queue>>,
    by_name: HashMap<Box<[u8]>, QueueId>,
    pub(crate) argument_bytes: usize,
}

impl Queues {
    pub(crate) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = QueueId> {
        self.by_id.keys()
    }

    #[inline]
    pub(crate) fn find(&self, name: &[u8]) -> Option<QueueId> {
        self.by_name.get(name).copied()
    }

    pub(crate) fn get(&self, id: QueueId) -> Option<&Queue> {
        self.by_id.get(id).map(|queue| &**queue)
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, id: QueueId) -> Option<&mut Queue> {
        self.by_id.get_mut(id).map(|queue| &mut **queue)
    }

    pub(crate) fn insert(&mut self, make: impl FnOnce(QueueId) -> Queue) -> &mut Queue {
        let id = self.by_id.insert_with_key(|id| Box::new(make(id)));
        let queue = &mut self.by_id[id];
        self.by_name.insert(queue.declaration.name.as_bytes().into(), id);
        self.argument_bytes += queue.declaration.arguments.footprint();
        queue
    }

    pub(crate) fn remove(&mut self, id: QueueId) -> Option<Box<Queue>> {
        let queue = self.by_id.remove(id)?;
        self.by_name.remove(queue.declaration.name.as_bytes());
        self.argument_bytes -= queue.declaration.arguments.footprint();
        Some(queue)
    }
}

impl Index<QueueId> for Queues {
    type Output = Queue;

    #[inline]
    fn index(&self, id: QueueId) -> &Queue {
        &self.by_id[id]
    }
}

impl IndexMut<QueueId> for Queues {
    #[inline]
    fn index_mut(&mut self, id: QueueId) -> &mut Queue {
        &mut self.by_id[id]
    }
}
