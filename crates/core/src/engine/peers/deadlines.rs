//! When a channel's deliveries time out.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::{Time, protocol::DeliveryTag};

/// How far a worker has got with a delivery, as far as the broker knows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    /// It lies in the buffer of a client that says when it starts a job.
    Buffered,
    /// It is buffered, and has been asked back.
    Reclaimed,
    Started,
}

#[derive(Default)]
pub(crate) struct Deadlines {
    by_tag: HashMap<DeliveryTag, (Time, Progress)>,
    by_time: BTreeSet<(Time, DeliveryTag)>,
}

impl Deadlines {
    pub(crate) fn set(&mut self, tag: DeliveryTag, at: Time, progress: Progress) {
        if let Some((old, _)) = self.by_tag.insert(tag, (at, progress)) {
            self.by_time.remove(&(old, tag));
        }
        self.by_time.insert((at, tag));
    }

    pub(crate) fn contains(&self, tag: DeliveryTag) -> bool {
        self.by_tag.contains_key(&tag)
    }

    #[inline]
    pub(crate) fn clear(&mut self, tag: DeliveryTag) -> Option<Progress> {
        if self.by_tag.is_empty() {
            return None;
        }
        let (at, progress) = self.by_tag.remove(&tag)?;
        self.by_time.remove(&(at, tag));
        Some(progress)
    }

    pub(crate) fn next(&self) -> Option<Time> {
        self.by_time.first().map(|(at, _)| *at)
    }

    pub(crate) fn pop_due(&mut self, now: Time) -> Option<(DeliveryTag, Progress)> {
        let &(_, tag) = self.by_time.first().filter(|(at, _)| *at <= now)?;
        Some((tag, self.clear(tag)?))
    }
}
