//! One client that has logged in.

use std::{sync::Arc, time::Duration};

use super::outbox::Outbox;
use crate::{
    access::{Permissions, Unrestricted},
    engine::{
        ids::{ChannelId, ConsumerRef, OrderedMap, QueueId},
        line::Line,
    },
    link::Peer,
    protocol::{Capabilities, ChannelNumber},
};

/// What is known of a client once it has logged in. The default is a guest who may do anything.
#[derive(Clone, Debug)]
pub struct Session {
    /// Who it logged in as.
    pub user: String,
    /// What it may do.
    pub permissions: Arc<dyn Permissions>,
    /// What it understands.
    pub capabilities: Capabilities,
    /// The most channels that it may have open.
    pub channel_max: u16,
    /// The round trip to it.
    pub round_trip: Duration,
    /// Where it is.
    pub peer: Peer,
    /// What it calls itself.
    pub name: Option<String>,
}

impl Default for Session {
    fn default() -> Self {
        Self {
            user: "guest".into(),
            permissions: Arc::new(Unrestricted),
            capabilities: Capabilities::ALL,
            channel_max: u16::MAX,
            round_trip: Duration::ZERO,
            peer: Peer::InProcess,
            name: None,
        }
    }
}

/// What a driver should do with a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionStatus {
    /// Keep reading its requests.
    Open,
    /// Read no more for now: too much of what it asked for is unread or undone.
    Flooded,
    /// It holds nothing any more, and its last event is a close or the answer to one.
    Closed,
}

pub(crate) struct Connection {
    pub(crate) session: Session,
    /// `None` is a channel that the engine has closed, until the client confirms it.
    pub(crate) channels: OrderedMap<ChannelNumber, Option<ChannelId>>,
    pub(crate) outbox: Outbox,
    /// The consumers that were passed over because the outbox was full.
    pub(crate) waiting: Line<ConsumerRef>,
    pub(crate) exclusive_queues: OrderedMap<QueueId, ()>,
    /// How many of its channels have requests waiting behind a get or a commit.
    pub(crate) postponing: usize,
    pub(crate) closed: bool,
}

impl Connection {
    pub(crate) fn new(session: Session) -> Self {
        Self {
            session,
            channels: OrderedMap::default(),
            outbox: Outbox::default(),
            waiting: Line::default(),
            exclusive_queues: OrderedMap::default(),
            postponing: 0,
            closed: false,
        }
    }

    pub(crate) fn status(&self) -> ConnectionStatus {
        if self.closed {
            ConnectionStatus::Closed
        } else if self.outbox.is_flooded() || self.postponing > 0 {
            ConnectionStatus::Flooded
        } else {
            ConnectionStatus::Open
        }
    }
}
