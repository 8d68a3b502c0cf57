//! A channel as the application sees it, which is opened again whenever it is needed.

use std::collections::{BTreeMap, VecDeque};

use fairlane_core::{
    Message, Name,
    protocol::{Call, ChannelNumber, Consume, DeliveryTag},
};

use super::{confirms::Confirms, inbox::InboxId, tickets::Ticket, unsettled::Unsettled};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChannelId(pub(super) usize);

impl ChannelId {
    /// Declares and the like, whose errors must not disturb publishers or consumers.
    pub(crate) const CONTROL: Self = Self(0);
    /// Publishes that name no channel.
    pub(crate) const PUBLISH: Self = Self(1);
    /// Publishes that wait for a direct reply.
    pub(crate) const REQUESTS: Self = Self(2);
    /// Publishes whose confirms nobody wants. It has none, which spares both ends their cost.
    pub(crate) const UNCONFIRMED: Self = Self(3);
}

/// What a channel is set up for each time it opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Plain,
    Confirms,
    Transactions,
    /// Confirms, and a consumer of direct replies.
    Requests,
}

/// Names a delivery. A tag means something only to the opening of the channel that it came on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Receipt {
    pub(super) opening: u64,
    pub(super) tag: DeliveryTag,
}

/// A call, and what its reply is for.
pub(super) struct Errand {
    pub(super) call: Call,
    pub(super) purpose: Purpose,
}

pub(super) enum Purpose {
    /// Nothing waits for it, and further calls may follow at once.
    Setup,
    /// Nothing waits for it but the calls behind it.
    Pause,
    Answer(Ticket),
    /// Shows that all before it has reached the broker, or never will.
    Barrier(Ticket),
    Commit(Ticket),
    /// Shows that this many publishes have reached the broker, on a channel without confirms.
    Arrivals(u64),
    /// Declares something again: a server-named queue, if this has its first name.
    Restore(Option<Name>),
    /// Starts the subscription with this tag.
    Subscribe(Name),
}

impl Purpose {
    pub(super) fn ticket(&self) -> Option<Ticket> {
        match *self {
            Self::Answer(ticket) | Self::Barrier(ticket) | Self::Commit(ticket) => Some(ticket),
            _ => None,
        }
    }
}

pub(super) struct Subscription {
    pub(super) consume: Consume,
    pub(super) prefetch: u16,
    pub(super) inbox: InboxId,
    /// Whether the channel's current opening has been asked for it.
    pub(super) sent: bool,
}

impl Subscription {
    pub(super) fn errand(&self) -> Errand {
        let purpose = Purpose::Subscribe(self.consume.tag.clone());
        Errand { call: Call::Consume(self.consume.clone()), purpose }
    }
}

/// What lasts from opening a channel on the broker until it closes there.
#[derive(Default)]
pub(super) struct Opening {
    /// Never the same for two openings of one client.
    pub(super) serial: u64,
    pub(super) number: ChannelNumber,
    pub(super) unanswered: VecDeque<Errand>,
    pub(super) confirms: Confirms,
    pub(super) unsettled: Unsettled,
    /// The prefetch that the next consumer would get.
    pub(super) prefetch: u16,
    /// How many failed deliveries are being held back.
    pub(super) held: usize,
    /// A message that the transaction being committed could not route.
    pub(super) returned: Option<Message>,
}

pub(super) struct Channel {
    pub(super) mode: Mode,
    /// The limit that its consumers share, or 0.
    pub(super) global_prefetch: u16,
    pub(super) opening: Option<Opening>,
    pub(super) unsent: VecDeque<Errand>,
    pub(super) subscriptions: BTreeMap<Name, Subscription>,
    /// Whether its last handle is gone.
    pub(super) retired: bool,
}

impl Channel {
    pub(super) fn new(mode: Mode, global_prefetch: u16) -> Self {
        Self {
            mode,
            global_prefetch,
            opening: None,
            unsent: VecDeque::new(),
            subscriptions: BTreeMap::new(),
            retired: false,
        }
    }

    /// The next call to send. Calls that may be refused go one at a time, because a refusal
    /// closes the channel and would take the calls behind it along.
    pub(super) fn next_errand(&mut self) -> Option<Errand> {
        self.unsent.front()?;
        let mut unanswered = self.opening.iter().flat_map(|opening| &opening.unanswered);
        let clear = unanswered.all(|errand| matches!(errand.purpose, Purpose::Setup));
        clear.then(|| self.unsent.pop_front())?
    }

    /// The opening that `receipt` belongs to, unless it has closed.
    pub(super) fn opening_of(&mut self, receipt: Receipt) -> Option<&mut Opening> {
        self.opening.as_mut().filter(|opening| opening.serial == receipt.opening)
    }

    /// Whether it expects nothing more of the broker.
    pub(super) fn is_quiet(&self) -> bool {
        let quiet = |open: &Opening| open.unanswered.is_empty() && open.confirms.is_empty();
        self.unsent.is_empty() && self.opening.as_ref().is_none_or(quiet)
    }
}
