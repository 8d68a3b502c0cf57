//! Work that requests leave behind, so that it is done once per batch and never recursively.

use std::collections::{BTreeMap, VecDeque};

use crate::{
    Name,
    delivery::Death,
    engine::{
        entry::Entry,
        ids::{ChannelId, QueueId},
        options::DeadLetterTarget,
    },
};

#[derive(Default)]
pub(crate) struct Agenda {
    /// Channels that have room again while consumers wait for it.
    pub(crate) freed_channels: VecDeque<ChannelId>,
    /// Queues that may have something to deliver, expire or drop.
    pub(crate) queues: VecDeque<QueueId>,
    /// Each queue's dead messages in order. One that is paged out holds up only its own queue's.
    pub(crate) dead: BTreeMap<QueueId, DeadLetters>,
    /// Channels with confirms that may be ready to send.
    pub(crate) confirming: Vec<ChannelId>,
}

/// Carries its own copies of the name and the targets, because the queue may be deleted meanwhile.
pub(crate) struct DeadLetters {
    pub(crate) queue_name: Name,
    pub(crate) letters: VecDeque<DeadLetter>,
}

pub(crate) struct DeadLetter {
    pub(crate) entry: Entry,
    pub(crate) death: Death,
    pub(crate) target: DeadLetterTarget,
    /// What the worker said as it rejected the message.
    pub(crate) remark: Option<Box<str>>,
}
