//! Where the items of one segment are, in twelve bytes each.

use crate::format::{frame::Place, head::Run};

const BLOCK_SLOTS: usize = 1024;

/// An item, relative to the first of its block.
#[derive(Clone, Copy)]
struct Slot {
    id: u32,
    offset: u32,
    /// Zero once the item is removed.
    len: u32,
}

struct Block {
    first_id: u64,
    first_offset: u64,
    slots: Vec<Slot>,
    removed: usize,
}

impl Block {
    fn id(&self, slot: &Slot) -> u64 {
        self.first_id + u64::from(slot.id)
    }

    fn slot_for(&self, id: u64, place: Place) -> Option<Slot> {
        let id = u32::try_from(id - self.first_id).ok()?;
        let offset = u32::try_from(place.offset - self.first_offset).ok()?;
        (self.slots.len() < BLOCK_SLOTS).then_some(Slot { id, offset, len: place.len })
    }

    /// The position of the first slot whose id is `id` or higher.
    #[inline]
    fn position(&self, id: u64) -> usize {
        let distance = id.saturating_sub(self.first_id);
        // Ids without gaps are the usual case.
        match self.slots.get(distance as usize) {
            Some(slot) if u64::from(slot.id) == distance => distance as usize,
            _ => self.slots.partition_point(|slot| u64::from(slot.id) < distance),
        }
    }
}

#[derive(Default)]
pub(crate) struct Index {
    blocks: Vec<Block>,
    live_bytes: u64,
}

impl Index {
    /// The length of all frames whose items have not been removed.
    pub(crate) fn live_bytes(&self) -> u64 {
        self.live_bytes
    }

    /// Adds an item whose id and offset are above all before it.
    #[inline]
    pub(crate) fn push(&mut self, id: u64, place: Place) {
        self.live_bytes += u64::from(place.len);
        if let Some(block) = self.blocks.last_mut() {
            match block.slot_for(id, place) {
                Some(slot) => return block.slots.push(slot),
                None => block.slots.shrink_to_fit(),
            }
        }
        let slots = vec![Slot { id: 0, offset: 0, len: place.len }];
        self.blocks.push(Block { first_id: id, first_offset: place.offset, slots, removed: 0 });
    }

    fn block_of(&self, id: u64) -> usize {
        self.blocks.partition_point(|block| block.first_id <= id).saturating_sub(1)
    }

    #[inline]
    pub(crate) fn get(&self, id: u64) -> Option<Place> {
        let block = self.blocks.get(self.block_of(id))?;
        let slot = block.slots.get(block.position(id))?;
        let place = Place { offset: block.first_offset + u64::from(slot.offset), len: slot.len };
        (block.id(slot) == id && slot.len != 0).then_some(place)
    }

    pub(crate) fn remove(&mut self, ids: &Run) {
        let (first, last) = (self.block_of(*ids.start()), *ids.end());
        for block in self.blocks[first..].iter_mut().take_while(|block| block.first_id <= last) {
            let (from, last) = (block.position(*ids.start()), last - block.first_id);
            for slot in block.slots[from..].iter_mut().take_while(|slot| u64::from(slot.id) <= last)
            {
                block.removed += usize::from(slot.len != 0);
                self.live_bytes -= u64::from(std::mem::take(&mut slot.len));
            }
        }
    }

    /// Runs that cover every removed item and no other.
    pub(crate) fn removed(&self) -> impl Iterator<Item = Run> {
        self.blocks.iter().filter(|block| block.removed > 0).flat_map(|block| {
            let stretches = block.slots.chunk_by(|a, b| (a.len == 0) == (b.len == 0));
            let removed = stretches.filter(|slots| slots[0].len == 0);
            removed.map(|slots| block.id(&slots[0])..=block.id(&slots[slots.len() - 1]))
        })
    }
}
