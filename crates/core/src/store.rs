//! The seam between a broker and whatever keeps its durable state.
//!
//! A store keeps *items*: definitions and messages, each under an id. It need not know how they
//! relate, because the engine removes every item by its id.

use std::{error::Error, fmt};

use bytes::Bytes;

use crate::{
    Message,
    protocol::{Binding, ExchangeDeclaration, QueueDeclaration},
};

/// The id of an item. Items are added in increasing order of id, with gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub u64);

/// Microseconds since the Unix epoch.
pub type WallMicros = u64;

/// A durable queue, exchange or binding.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// A queue.
    Queue(QueueDeclaration),
    /// An exchange.
    Exchange(ExchangeDeclaration),
    /// A binding.
    Binding(Binding),
}

/// What is needed to put a message back in its queue without reading the message. It never
/// changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The id of the queue's definition.
    pub queue: ItemId,
    /// When the message became ready, or will if it is delayed.
    pub ready_at: WallMicros,
    /// Whether it was published with a delay.
    pub delayed: bool,
    /// Whether it has a time to live of its own.
    pub expires: bool,
    /// Whether it came to its queue as a dead letter, so that its `x-death` is the broker's own.
    pub dead_letter: bool,
    /// Its priority in its queue.
    pub priority: u8,
    /// The length of its body.
    pub body_len: u32,
    /// Its key, on a queue with keys.
    pub key: Option<Bytes>,
}

/// What has happened to a message since it was enqueued. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// Whether it may have been delivered.
    pub redelivered: bool,
    /// Whether it was lost together with a worker, and so is retried alone.
    pub suspect: bool,
    /// Its failed attempts.
    pub attempts: u16,
    /// When its backoff ends.
    pub retry_at: Option<WallMicros>,
}

/// One change to a store.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    /// Adds a definition.
    Define(ItemId, Box<Definition>),
    /// Adds a message.
    Enqueue(ItemId, Placement, Message),
    /// Replaces a message's history.
    Update(ItemId, History),
    /// Removes items of either kind.
    Remove(Vec<ItemId>),
    /// Removes messages that were acked outside a transaction. Nothing else in the group depends
    /// on that, so a store may treat it as [`Remove`](Self::Remove), or act on it sooner.
    Ack(Vec<ItemId>),
}

/// An item that a store held when it was opened.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// A definition.
    Definition(ItemId, Box<Definition>),
    /// A message, which [`Store::load`] can read.
    Message(ItemId, Placement, History),
}

/// What [`Store::tidy`] found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Upkeep {
    /// Calling it again at once would get more done.
    pub more: bool,
    /// Space is running out, so publishers should wait. The broker keeps calling `tidy` meanwhile.
    pub low_on_space: bool,
}

/// Why a store could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The disk is full or descriptors have run out. Nothing is lost, and trying again may work.
    #[error("the store is short of resources")]
    Exhausted(#[source] Box<dyn Error + Send + Sync>),
    /// Stored data is not what was written. The text says where.
    #[error("{0}")]
    Damaged(String),
    /// The store can no longer be trusted to keep anything.
    #[error(transparent)]
    Failed(Box<dyn Error + Send + Sync>),
}

/// The durable state of one virtual host.
///
/// The broker calls one method at a time, on a thread that may block.
pub trait Store: Send + 'static {
    /// Passes every item to `restore` in increasing order of id, and returns the highest id that
    /// the store still knows of, removed or not. It is called once, first.
    ///
    /// Dispatch does not wait for writes, so unless the store was last ended by
    /// [`close`](Self::close), every message must be marked redelivered, and stay so.
    fn recover(&mut self, restore: &mut dyn FnMut(Item)) -> Result<ItemId, StoreError>;

    /// Takes a group of records. A crash keeps each group whole or not at all, and never keeps a
    /// later group without the earlier ones.
    ///
    /// After [`StoreError::Exhausted`] the store has still taken the group: it can load its
    /// messages, and writes it once it can. Until then, so that space can come back, it may be
    /// overtaken by histories, acks, and removals of messages whose group has nothing left to add.
    fn append(&mut self, records: Vec<Record>) -> Result<(), StoreError>;

    /// Returns `Ok` once every group so far would survive a power cut.
    fn sync(&mut self) -> Result<(), StoreError>;

    /// Reads messages that have been appended and not removed: one result for each id, in order.
    fn load(&mut self, ids: &[ItemId]) -> Vec<Result<Message, StoreError>>;

    /// Does a few milliseconds of upkeep, such as reclaiming space. It follows each round of
    /// writes, so it must be cheap when there is none.
    fn tidy(&mut self) -> Result<Upkeep, StoreError> {
        Ok(Upkeep::default())
    }

    /// Syncs, and notes that the histories are complete. It is called last.
    fn close(&mut self) -> Result<(), StoreError>;
}

impl fmt::Debug for dyn Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Store")
    }
}

/// The stores of all a broker's virtual hosts.
pub trait Storage: Send + 'static {
    /// The store of `virtual_host`, empty if it is new.
    fn open(&mut self, virtual_host: &str) -> Result<Box<dyn Store>, StoreError>;
}
