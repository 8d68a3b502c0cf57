//! One consumer, as its queue sees it.

use super::pace::Pace;
use crate::{
    Name, Time,
    engine::{ids::ChannelId, line::Ticket, options::Timeout, peers::channel::Address},
    policy::ConsumerState,
};

pub(crate) struct Consumer {
    pub(crate) state: ConsumerState,
    pub(crate) channel: ChannelId,
    pub(crate) address: Address,
    pub(crate) tag: Name,
    pub(crate) priority: i64,
    pub(crate) exclusive: bool,
    pub(crate) timeout: Option<Timeout>,
    /// Whether its redeliveries carry `x-delivery-count`.
    pub(crate) counts_deliveries: bool,
    /// Takes what it rejects, on a queue that has no dead-letter target.
    pub(crate) dead_letter_queue: Option<Name>,
    pub(crate) standing: Standing,
}

/// What changes while a consumer runs.
#[derive(Default)]
pub(crate) struct Standing {
    pub(crate) holds: Holds,
    /// Deliveries that were taken back from it, and that it has not settled.
    pub(crate) overdue: u32,
    /// It stays known until its last delivery is settled.
    pub(crate) cancelled: bool,
    /// Its place among those that wait for its channel's credit.
    pub(crate) channel_ticket: Option<Ticket>,
    /// Its place among those that wait for room on its link.
    pub(crate) link_ticket: Option<Ticket>,
    /// When it last started or extended a job.
    pub(crate) last_progress: Option<Time>,
    /// When it was last asked for all that it has not started.
    pub(crate) last_reclaim: Option<Time>,
    pub(crate) delivered: u64,
    /// What an operator knows it by. Its queue never uses the number again.
    pub(crate) serial: u64,
    pub(crate) pace: Pace,
}

bitflags::bitflags! {
    /// The reasons for which the engine passes over a consumer, whatever the policy.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Holds: u8 {
        /// Its link is full, or its channel waits for a sync.
        const LINK_FULL = 1;
        /// A hung worker must not drain its queue into the dead letters.
        const OVERDUE = 1 << 1;
        /// Another is the single active consumer.
        const STANDBY = 1 << 2;
        /// The next message is a suspect, and it holds something.
        const DRAINING = 1 << 3;
        /// It holds a suspect.
        const ISOLATED = 1 << 4;
    }
}
