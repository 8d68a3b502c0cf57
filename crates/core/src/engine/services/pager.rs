//! Payloads on their way back from the store, asked for ahead of need.

use foldhash::HashMap;

use crate::{
    Message,
    engine::{
        entry::{Entry, Payload},
        ids::QueueId,
    },
    protocol::weight,
    store::{ItemId, StoreError},
};

const WINDOW_ENTRIES: usize = 2048;
const WINDOW_BYTES: usize = 2 << 20;
/// The window while many queues page at once and the cache has had its share of the budget.
const NARROW_WINDOW_BYTES: usize = 16 << 10;
const SLOT_BYTES: usize = 128;

/// Where an entry's message is.
pub(crate) enum Lookup<'a> {
    Here(&'a Message),
    Coming,
    Damaged,
}

struct Slot {
    queue: QueueId,
    bytes: usize,
    /// Reaching this entry is the cue to ask for the next window.
    cue: bool,
    state: State,
}

enum State {
    Requested,
    Loaded(Message),
    Damaged,
}

pub(crate) struct Pager {
    slots: HashMap<ItemId, Slot>,
    requests: Vec<ItemId>,
    pub(crate) bytes: usize,
    share: usize,
    /// A payload was no longer wanted before it came, so whoever waits for it must look again.
    pub(crate) has_abandoned: bool,
}

impl Pager {
    pub(crate) fn new(memory_budget: usize) -> Self {
        Self {
            slots: HashMap::default(),
            requests: Vec::new(),
            bytes: 0,
            share: memory_budget / 8,
            has_abandoned: false,
        }
    }

    #[inline]
    pub(crate) fn look_up<'a>(&'a self, entry: &'a Entry) -> Lookup<'a> {
        if let Payload::Resident(message) = &entry.payload {
            return Lookup::Here(message);
        }
        match self.slots.get(&entry.id).map(|slot| &slot.state) {
            Some(State::Loaded(message)) => Lookup::Here(message),
            Some(State::Damaged) => Lookup::Damaged,
            Some(State::Requested) | None => Lookup::Coming,
        }
    }

    /// Asks for the payload of `next`, and for those of a window of `upcoming` if it is time to.
    #[inline]
    pub(crate) fn read_ahead<'a, I: Iterator<Item = &'a Entry>>(
        &mut self,
        queue: QueueId,
        next: &Entry,
        upcoming: impl FnOnce() -> I,
    ) {
        if next.resident().is_none()
            && self.slots.get_mut(&next.id).is_none_or(|slot| std::mem::take(&mut slot.cue))
        {
            self.request(queue, next);
            self.request_window(queue, &mut upcoming());
        }
    }

    fn request_window(&mut self, queue: QueueId, upcoming: &mut dyn Iterator<Item = &Entry>) {
        let window = if self.bytes < self.share { WINDOW_BYTES } else { NARROW_WINDOW_BYTES };
        let (mut bytes, mut cued) = (0, false);
        for (index, entry) in upcoming.take(WINDOW_ENTRIES).enumerate() {
            let past_half = bytes > window / 2 || index > WINDOW_ENTRIES / 2;
            if entry.resident().is_none() {
                self.request(queue, entry).cue |= past_half && !cued;
                cued = past_half;
            }
            bytes += entry.body_len() + SLOT_BYTES;
            if bytes > window {
                break;
            }
        }
    }

    fn request(&mut self, queue: QueueId, entry: &Entry) -> &mut Slot {
        self.slots.entry(entry.id).or_insert_with(|| {
            let bytes = entry.body_len() + SLOT_BYTES;
            self.bytes += bytes;
            self.requests.push(entry.id);
            Slot { queue, bytes, cue: false, state: State::Requested }
        })
    }

    /// Drops what is cached for `entry`.
    #[inline]
    pub(crate) fn forget(&mut self, entry: &Entry) {
        if entry.resident().is_none()
            && let Some(slot) = self.slots.remove(&entry.id)
        {
            self.bytes -= slot.bytes;
            self.has_abandoned |= matches!(slot.state, State::Requested);
        }
    }

    pub(crate) fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    /// The payloads to load now, without those that are no longer wanted.
    pub(crate) fn take_requests(&mut self) -> Vec<ItemId> {
        let mut requests = std::mem::take(&mut self.requests);
        requests.retain(|id| self.slots.contains_key(id));
        requests
    }

    /// Takes the store's answer, and returns the queue that waits for it.
    pub(crate) fn fill(
        &mut self,
        id: ItemId,
        loaded: Result<Message, StoreError>,
    ) -> Option<QueueId> {
        let slot = self.slots.get_mut(&id)?;
        match loaded {
            Ok(message) => {
                let bytes = weight(&message);
                self.bytes = self.bytes + bytes - std::mem::replace(&mut slot.bytes, bytes);
                slot.state = State::Loaded(message);
            }
            Err(StoreError::Damaged(place)) => {
                tracing::error!(?place, "a stored message is damaged and will not be delivered");
                slot.state = State::Damaged;
            }
            Err(_) => self.requests.push(id),
        }
        Some(slot.queue)
    }
}
