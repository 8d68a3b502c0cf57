//! Handles to the engine's parts. A stale one finds nothing.

use crate::policy::ConsumerId;

slotmap::new_key_type! {
    /// Names one connection to an engine. It is never used again.
    pub struct ConnectionId;
    pub(crate) struct ChannelId;
    pub(crate) struct QueueId;
    pub(crate) struct ExchangeId;
    pub(crate) struct BindingId;
}

/// Names a consumer across queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ConsumerRef {
    pub(crate) queue: QueueId,
    pub(crate) consumer: ConsumerId,
}

/// For maps whose order decides outputs, which must not depend on a hash seed.
pub(crate) type OrderedMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
