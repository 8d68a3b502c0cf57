//! One open channel.

use super::{
    confirms::Confirms,
    deadlines::{Deadlines, Progress},
    unacked::Unacked,
};
use crate::{
    Message, Name, Time,
    engine::{
        ids::{ChannelId, ConnectionId, ConsumerRef, ExchangeId, OrderedMap},
        line::Line,
        router::Routes,
        services::timers::{Armed, Timer, Timers},
    },
    policy::ChannelState,
    protocol::{ChannelNumber, DeliveryTag, Request, Verdict},
};

/// Where a channel's events go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Address {
    pub(crate) connection: ConnectionId,
    pub(crate) number: ChannelNumber,
}

pub(crate) struct Channel {
    pub(crate) id: ChannelId,
    pub(crate) address: Address,
    /// The count and the limit that its consumers share.
    pub(crate) credit: ChannelState,
    /// The limit that each consumer that starts from now on gets.
    pub(crate) consumer_prefetch: u16,
    pub(crate) consumers: OrderedMap<Name, ConsumerRef>,
    /// The consumers in line for `credit`.
    pub(crate) waiting: Line<ConsumerRef>,
    pub(crate) unacked: Unacked,
    /// How many of those were taken back, and wait only for their late settlement.
    pub(crate) overdue: usize,
    pub(crate) deadlines: Deadlines,
    pub(crate) timer: Armed,
    pub(crate) mode: Mode,
    pub(crate) reply_consumer: Option<Box<ReplyConsumer>>,
    /// What an empty queue name stands for.
    pub(crate) last_queue: Name,
    /// The last exchange that it was found free to publish to; `Some(None)` is the default one.
    pub(crate) open_exchange: Option<Option<ExchangeId>>,
    /// A get or commit that waits for a payload, and the requests behind it.
    pub(crate) postponed: Vec<Request>,
}

#[derive(Default)]
pub(crate) enum Mode {
    #[default]
    Plain,
    Confirms(Confirms),
    Transactions(Transaction),
}

#[derive(Default)]
pub(crate) struct Transaction {
    pub(crate) publishes: Vec<RoutedPublish>,
    pub(crate) settlements: Vec<(DeliveryTag, Verdict)>,
    /// Every delivery up to this tag is among the settlements.
    pub(crate) claimed_through: DeliveryTag,
    pub(crate) bytes: usize,
}

pub(crate) struct RoutedPublish {
    pub(crate) message: Message,
    pub(crate) mandatory: bool,
    pub(crate) routes: Routes,
}

/// The consumer of direct reply-to.
pub(crate) struct ReplyConsumer {
    pub(crate) tag: Name,
    pub(crate) address: Name,
}

impl Channel {
    pub(crate) fn new(id: ChannelId, address: Address) -> Self {
        Self {
            id,
            address,
            credit: ChannelState::default(),
            consumer_prefetch: 0,
            consumers: OrderedMap::default(),
            waiting: Line::default(),
            unacked: Unacked::default(),
            overdue: 0,
            deadlines: Deadlines::default(),
            timer: Armed::default(),
            mode: Mode::default(),
            reply_consumer: None,
            last_queue: Name::default(),
            open_exchange: None,
            postponed: Vec::new(),
        }
    }

    pub(crate) fn has_consumer(&self, tag: &Name) -> bool {
        self.consumers.contains_key(tag)
            || self.reply_consumer.as_ref().is_some_and(|consumer| consumer.tag == *tag)
    }

    /// The tags up to `last` that are still to be settled.
    pub(crate) fn unsettled(&self, last: DeliveryTag) -> Vec<DeliveryTag> {
        let claimed = if let Mode::Transactions(it) = &self.mode { it.claimed_through } else { 0 };
        self.unacked.unclaimed(claimed + 1, last).collect()
    }

    pub(crate) fn set_deadline(
        &mut self,
        tag: DeliveryTag,
        at: Time,
        progress: Progress,
        timers: &mut Timers,
    ) {
        self.deadlines.set(tag, at, progress);
        timers.arm(Timer::Channel(self.id), &mut self.timer, at);
    }
}
