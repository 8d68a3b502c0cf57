//! The tags of a channel's unsettled deliveries.

use std::{collections::BTreeMap, mem, ops::Range};

use fairlane_core::protocol::DeliveryTag;

/// A set of tags, kept as runs, since they arrive in order and mostly leave in order.
#[derive(Default)]
pub(super) struct Unsettled {
    /// The start of each run but the newest, by its end.
    older: BTreeMap<DeliveryTag, DeliveryTag>,
    newest: Range<DeliveryTag>,
}

impl Unsettled {
    /// Adds a tag that is higher than all before it.
    pub(super) fn insert(&mut self, tag: DeliveryTag) {
        if tag != self.newest.end {
            let finished = mem::replace(&mut self.newest, tag..tag);
            self.keep(finished);
        }
        self.newest.end = tag.saturating_add(1);
    }

    /// Takes `tag` out, and tells whether it was the lowest.
    pub(super) fn remove(&mut self, tag: DeliveryTag) -> bool {
        let lowest = self.older.first_key_value().map_or(self.newest.start, |(_, start)| *start);
        let next = tag.saturating_add(1);
        if self.newest.contains(&tag) {
            let before = mem::replace(&mut self.newest.start, next)..tag;
            self.keep(before);
        } else if let Some((&end, start)) = self.older.range_mut(next..).next()
            && *start <= tag
        {
            let before = mem::replace(start, next)..tag;
            if next == end {
                self.older.remove(&end);
            }
            self.keep(before);
        }
        tag == lowest
    }

    fn keep(&mut self, run: Range<DeliveryTag>) {
        if !run.is_empty() {
            self.older.insert(run.end, run.start);
        }
    }
}
