//! The events that wait for one connection's link.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
};

use crate::{
    engine::services::journal::Commit,
    protocol::{ChannelNumber, Event, Reply, weight},
};

/// Past this weight a connection's consumers are passed over.
const DELIVERY_BUFFER: usize = 256 << 10;
/// Past this weight of unread answers, a connection should not be read.
const ANSWER_BUFFER: usize = 4 << 20;
const EVENT_WEIGHT: usize = 128;

enum Held {
    Until(Commit),
    Event(Event),
}

#[derive(Clone, Copy, Default)]
struct Weight {
    all: usize,
    answers: usize,
}

impl Weight {
    #[inline]
    fn of(event: &Event) -> Self {
        let all = match event {
            Event::Deliver { message, .. } => return Self { all: weight(message), answers: 0 },
            Event::Return { message, .. } => weight(message),
            Event::Reply { reply, .. } => match &**reply {
                Reply::Got { message, .. } => weight(message),
                _ => EVENT_WEIGHT,
            },
            _ => EVENT_WEIGHT,
        };
        Self { all, answers: all }
    }

    #[inline]
    fn add(&mut self, other: Self) {
        self.all += other.all;
        self.answers += other.answers;
    }
}

#[derive(Default)]
pub(crate) struct Outbox {
    events: Vec<Event>,
    last_batch_len: usize,
    /// A reply that promises durability waits for its sync, and so does all behind it on its channel.
    held: BTreeMap<ChannelNumber, VecDeque<Held>>,
    /// Of `events` and `held` together.
    weight: Weight,
    /// Of `events` alone.
    sendable: Weight,
}

impl Outbox {
    #[inline]
    pub(crate) fn weight(&self) -> usize {
        self.weight.all
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.weight.all >= DELIVERY_BUFFER
    }

    /// Whether a delivery on `channel` would go straight to the link, and not wait for a sync.
    #[inline]
    pub(crate) fn has_way_for(&self, channel: ChannelNumber) -> bool {
        !self.is_full() && !self.held.contains_key(&channel)
    }

    pub(crate) fn is_flooded(&self) -> bool {
        self.weight.answers >= ANSWER_BUFFER
    }

    #[inline]
    pub(crate) fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    pub(crate) fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    #[inline]
    pub(crate) fn push(&mut self, channel: ChannelNumber, event: Event) {
        let weight = Weight::of(&event);
        self.weight.add(weight);
        if let Some(held) = self.held.get_mut(&channel) {
            held.push_back(Held::Event(event));
        } else {
            if self.events.is_empty() {
                self.events.reserve(self.last_batch_len);
            }
            self.sendable.add(weight);
            self.events.push(event);
        }
    }

    /// Holds back the channel's later events until `commit` is synced.
    pub(crate) fn hold(&mut self, channel: ChannelNumber, commit: Commit) {
        self.held.entry(channel).or_default().push_back(Held::Until(commit));
    }

    pub(crate) fn release(&mut self, synced: Commit) {
        self.held.retain(|_, held| {
            while !matches!(held.front(), Some(Held::Until(commit)) if *commit > synced) {
                match held.pop_front() {
                    Some(Held::Event(event)) => {
                        self.sendable.add(Weight::of(&event));
                        self.events.push(event);
                    }
                    Some(Held::Until(_)) => {}
                    None => return false,
                }
            }
            true
        });
    }

    /// Forgets what is held, because the connection is ending.
    pub(crate) fn drop_held(&mut self) {
        self.held.clear();
        self.weight = self.sendable;
    }

    #[inline]
    pub(crate) fn take(&mut self, batch: &mut Vec<Event>) {
        let taken = mem::take(&mut self.sendable);
        self.weight.all -= taken.all;
        self.weight.answers -= taken.answers;
        // The buffer leaves too, so that a connection that was once busy keeps none.
        let mut events = mem::take(&mut self.events);
        self.last_batch_len = events.len();
        if batch.is_empty() { *batch = events } else { batch.append(&mut events) }
    }
}
