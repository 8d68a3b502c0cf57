//! Where bindings lead.

use crate::engine::ids::{BindingId, ChannelId, ExchangeId, OrderedMap, QueueId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Target {
    Queue(QueueId),
    Exchange(ExchangeId),
}

pub(super) type Targets = OrderedMap<BindingId, Target>;

/// Everywhere that one message goes, each once.
#[derive(Clone, Default)]
pub(crate) struct Routes {
    pub(crate) queues: Vec<QueueId>,
    /// The channels whose direct reply-to address it has.
    pub(crate) replies: Vec<ChannelId>,
}

impl Routes {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.queues.is_empty() && self.replies.is_empty()
    }
}
