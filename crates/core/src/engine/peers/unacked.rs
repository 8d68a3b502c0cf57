//! A channel's unsettled deliveries, by tag.

use std::collections::{BTreeMap, VecDeque};

use crate::{
    Time,
    engine::{entry::Entry, ids::QueueId},
    policy::ConsumerId,
    protocol::DeliveryTag,
};

/// How many more holes than deliveries the window may have before its oldest are moved out.
const SPARE_HOLES: usize = 256;
/// An empty window keeps its memory only up to this many slots.
const KEPT_CAPACITY: usize = 2048;

pub(crate) struct Outstanding {
    pub(crate) queue: QueueId,
    /// None for a get.
    pub(crate) consumer: Option<ConsumerId>,
    pub(crate) sent_at: Time,
    /// None once it has been taken back. The tag stays valid, so that a late settlement is harmless.
    pub(crate) entry: Option<Entry>,
    /// An open transaction has settled it.
    pub(crate) claimed: bool,
}

/// Tags are consecutive, so the recent ones index a window. A delivery that is held for long is
/// moved out of it, and so keeps no holes alive.
pub(crate) struct Unacked {
    /// Ends just before `next_tag`, and never starts with a hole.
    window: VecDeque<Option<Outstanding>>,
    in_window: usize,
    /// All older than the window.
    stragglers: BTreeMap<DeliveryTag, Outstanding>,
    next_tag: DeliveryTag,
}

impl Default for Unacked {
    fn default() -> Self {
        Self { window: VecDeque::new(), in_window: 0, stragglers: BTreeMap::new(), next_tag: 1 }
    }
}

impl Unacked {
    #[inline]
    fn first_tag(&self) -> DeliveryTag {
        self.next_tag - self.window.len() as u64
    }

    /// Gives out the next tag, for a delivery that is `None` if it needs no ack.
    #[inline]
    pub(crate) fn issue(&mut self, delivery: Option<Outstanding>) -> DeliveryTag {
        if delivery.is_some() || !self.window.is_empty() {
            self.in_window += usize::from(delivery.is_some());
            self.window.push_back(delivery);
        }
        self.next_tag += 1;
        while self.window.len() > 2 * self.in_window + SPARE_HOLES {
            self.move_out_oldest();
        }
        self.next_tag - 1
    }

    #[cold]
    fn move_out_oldest(&mut self) {
        let tag = self.first_tag();
        let oldest = self.remove(tag).expect("the window never starts with a hole");
        self.stragglers.insert(tag, oldest);
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, tag: DeliveryTag) -> Option<&mut Outstanding> {
        match tag.checked_sub(self.first_tag()) {
            Some(index) => self.window.get_mut(usize::try_from(index).ok()?)?.as_mut(),
            None => self.stragglers.get_mut(&tag),
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, tag: DeliveryTag) -> Option<Outstanding> {
        let Some(index) = tag.checked_sub(self.first_tag()) else {
            return self.stragglers.remove(&tag);
        };
        let delivery = self.window.get_mut(usize::try_from(index).ok()?)?.take()?;
        self.in_window -= 1;
        while let Some(None) = self.window.front() {
            self.window.pop_front();
        }
        if self.window.is_empty() && self.window.capacity() > KEPT_CAPACITY {
            self.window = VecDeque::new();
        }
        Some(delivery)
    }

    /// Every delivery, oldest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (DeliveryTag, &Outstanding)> {
        self.iter_from(0)
    }

    fn iter_from(&self, first: DeliveryTag) -> impl Iterator<Item = (DeliveryTag, &Outstanding)> {
        let start = first.clamp(self.first_tag(), self.next_tag);
        let recent = (start..).zip(self.window.range((start - self.first_tag()) as usize..));
        let recent = recent.filter_map(|(tag, slot)| Some((tag, slot.as_ref()?)));
        self.stragglers.range(first..).map(|(tag, delivery)| (*tag, delivery)).chain(recent)
    }

    /// The tag that was given out last, or 0.
    pub(crate) fn last_tag(&self) -> DeliveryTag {
        self.next_tag - 1
    }

    /// The tags from `first` to `last` that no transaction has claimed.
    pub(crate) fn unclaimed(
        &self,
        first: DeliveryTag,
        last: DeliveryTag,
    ) -> impl Iterator<Item = DeliveryTag> {
        let covered = self.iter_from(first).take_while(move |(tag, _)| *tag <= last);
        covered.filter(|(_, delivery)| !delivery.claimed).map(|(tag, _)| tag)
    }
}
