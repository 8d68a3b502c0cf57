//! A queue's ready messages, and which of them is next.

mod fifo;
mod keys;
mod priorities;
mod walk;

use std::mem;

use bytes::Bytes;
use fifo::Fifo;
use keys::Keys;
use priorities::Priorities;
pub(crate) use walk::Place;

use crate::engine::{
    entry::{Entry, Flags},
    options::{Options, Sorting},
};

enum Order {
    FirstIn(Fifo),
    ByPriority(Box<Priorities>),
    ByKey(Box<Keys>),
}

/// The ready entries of one queue.
pub(crate) struct Backlog {
    order: Order,
    len: usize,
    body_bytes: u64,
}

type Entries<'a> = Box<dyn Iterator<Item = &'a Entry> + 'a>;

impl Backlog {
    pub(crate) fn new(options: &Options) -> Self {
        let order = match options.sorting {
            Sorting::FirstIn => Order::FirstIn(Fifo::default()),
            Sorting::Priority { .. } => Order::ByPriority(Box::new(Priorities::strict())),
            Sorting::HighAndNormal => Order::ByPriority(Box::new(Priorities::interleaved())),
            Sorting::Key { concurrency, .. } => {
                let tracks_oldest = options.message_ttl.is_some() || options.length.is_some();
                Order::ByKey(Box::new(Keys::new(concurrency, tracks_oldest)))
            }
        };
        Self { order, len: 0, body_bytes: 0 }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn body_bytes(&self) -> u64 {
        self.body_bytes
    }

    /// Adds a new entry at the back, or a returning one in its old place.
    #[inline]
    pub(crate) fn push(&mut self, mut entry: Entry) {
        self.len += 1;
        self.body_bytes += entry.body_len() as u64;
        match &mut self.order {
            Order::FirstIn(fifo) => fifo.push(entry),
            Order::ByPriority(priorities) => priorities.push(entry),
            Order::ByKey(keys) => {
                stop(keys, &mut entry);
                keys.push(entry);
            }
        }
    }

    /// The entry to deliver next.
    #[inline]
    pub(crate) fn front(&self) -> Option<&Entry> {
        match &self.order {
            Order::FirstIn(fifo) => fifo.front(),
            Order::ByPriority(priorities) => priorities.front(),
            Order::ByKey(keys) => keys.front(),
        }
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<Entry> {
        let entry = match &mut self.order {
            Order::FirstIn(fifo) => fifo.pop(),
            Order::ByPriority(priorities) => priorities.pop(),
            Order::ByKey(keys) => keys.pop(),
        };
        self.taken(entry)
    }

    /// The entry to expire or drop next. Only with keys can it differ from the front.
    #[inline]
    pub(crate) fn oldest(&self) -> Option<&Entry> {
        if let Order::ByKey(keys) = &self.order { keys.oldest() } else { self.front() }
    }

    pub(crate) fn pop_oldest(&mut self) -> Option<Entry> {
        let Order::ByKey(keys) = &mut self.order else { return self.pop() };
        let entry = keys.pop_oldest();
        self.taken(entry)
    }

    #[inline]
    fn taken(&mut self, entry: Option<Entry>) -> Option<Entry> {
        let entry = entry?;
        self.len -= 1;
        self.body_bytes -= entry.body_len() as u64;
        Some(entry)
    }

    /// Takes out every entry.
    pub(crate) fn take_all(&mut self) -> Box<dyn Iterator<Item = Entry>> {
        fn drain(mut fifo: Fifo) -> impl Iterator<Item = Entry> {
            std::iter::from_fn(move || fifo.pop())
        }
        (self.len, self.body_bytes) = (0, 0);
        match &mut self.order {
            Order::FirstIn(fifo) => Box::new(drain(mem::take(fifo))),
            Order::ByPriority(priorities) => Box::new(priorities.take_all().flat_map(drain)),
            Order::ByKey(keys) => Box::new(keys.take_all().flat_map(drain)),
        }
    }

    /// The entries that can be delivered, starting at the front, in about the order they will be.
    pub(crate) fn upcoming(&self) -> Entries<'_> {
        match &self.order {
            Order::FirstIn(fifo) => Box::new(fifo.iter()),
            Order::ByPriority(priorities) => Box::new(priorities.iter()),
            Order::ByKey(keys) => Box::new(keys.upcoming()),
        }
    }

    /// The keys at their concurrency, with the entries that [`upcoming`](Self::upcoming) omits.
    pub(crate) fn blocked_keys(
        &self,
    ) -> impl Iterator<Item = (&[u8], impl Iterator<Item = &Entry>)> {
        let keys = if let Order::ByKey(keys) = &self.order { Some(keys) } else { None };
        keys.into_iter().flat_map(|keys| keys.blocked())
    }

    /// The memory that its keys take.
    pub(crate) fn key_bytes(&self) -> usize {
        if let Order::ByKey(keys) = &self.order { keys.footprint() } else { 0 }
    }

    /// The lane for a new entry with this key. A new lane adds to `memory`.
    #[inline]
    pub(crate) fn admit(&mut self, key: Option<Bytes>, memory: &mut usize) -> u32 {
        if let Order::ByKey(keys) = &mut self.order { keys.admit(key, memory) } else { 0 }
    }

    /// Counts `entry` against its key's concurrency, until it is ready again or gone.
    #[inline]
    pub(crate) fn hold_key(&mut self, entry: &mut Entry) {
        if let Order::ByKey(keys) = &mut self.order {
            entry.flags.insert(Flags::HOLDS_KEY);
            keys.start(entry.lane);
        }
    }

    /// Undoes [`admit`](Self::admit), for an entry that is leaving the queue.
    #[inline]
    pub(crate) fn forget(&mut self, entry: &mut Entry, memory: &mut usize) {
        if let Order::ByKey(keys) = &mut self.order {
            stop(keys, entry);
            keys.forget(entry.lane, memory);
        }
    }
}

fn stop(keys: &mut Keys, entry: &mut Entry) {
    if entry.is(Flags::HOLDS_KEY) {
        entry.flags.remove(Flags::HOLDS_KEY);
        keys.stop(entry.lane);
    }
}
