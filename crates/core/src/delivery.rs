//! The delivery state machine: what becomes of a message, from each state and on each event.
//!
//! | from | on | to |
//! |---|---|---|
//! | | publish | Ready; Delayed with `x-delay`; refused by a full queue, and Dead under `reject-publish-dlx` |
//! | Ready | delivery or get, manual ack | Unacked |
//! | Ready | delivery or get, auto-ack | gone |
//! | Ready | TTL, length limit | Dead |
//! | Unacked | ack | gone |
//! | Unacked | any [`Requeue`] | Ready, in its original position; Delayed first if the queue backs off; Dead if over the delivery limit |
//! | Unacked | nack or reject without requeue; `x-ack-timeout` | Dead |
//! | Delayed | due | Ready |
//! | Ready, Delayed | purge; the queue is deleted or expires | gone, never dead-lettered |
//! | Dead | | routed to the queue's dead-letter target; discarded if it has none |
//!
//! These functions decide and the engine obeys. Every way out is an [`Exit`], and is counted.

use std::time::Duration;

/// Where a message goes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It waits for a consumer.
    Ready,
    /// It waits this long, and is then ready.
    Delayed(Duration),
    /// One worker holds it, and no other can see it.
    Unacked,
    /// It is on its way to the dead-letter target.
    Dead(Death),
    /// It has left its queue.
    Gone(Exit),
}

/// Whether a queue has room for a new message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// It has, or it will drop its oldest to make some.
    Free,
    /// It is full under `reject-publish`.
    Full,
    /// It is full under `reject-publish-dlx`.
    FullAndDeadLetters,
}

/// The fate of a message that has just been routed to a queue.
#[inline]
pub fn on_publish(room: Room, delay: Option<Duration>) -> Fate {
    match room {
        Room::Free => after(delay),
        Room::Full => Fate::Gone(Exit::Refused),
        Room::FullAndDeadLetters => Fate::Dead(Death::MaxLength),
    }
}

/// What can happen to a ready message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhileReady {
    /// It is delivered to a consumer, or fetched by a get.
    Sent {
        /// Whether the receiver will not ack it.
        auto_ack: bool,
    },
    /// Its time to live is over.
    Expired,
    /// It is the oldest in a queue that is over its length limit.
    Overflowed,
    /// It is purged, its queue is deleted, or its stored body is damaged.
    Removed(Removal),
}

/// The fate of a ready message.
#[inline]
pub fn from_ready(event: WhileReady) -> Fate {
    match event {
        WhileReady::Sent { auto_ack: false } => Fate::Unacked,
        WhileReady::Sent { auto_ack: true } => Fate::Gone(Exit::AutoAcked),
        WhileReady::Expired => Fate::Dead(Death::Expired),
        WhileReady::Overflowed => Fate::Dead(Death::MaxLength),
        WhileReady::Removed(removal) => Fate::Gone(Exit::Removed(removal)),
    }
}

/// What can happen to a delayed message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhileDelayed {
    /// Its time has come.
    Due,
    /// It is purged, or its queue is deleted.
    Removed(Removal),
}

/// The fate of a delayed message.
#[inline]
pub fn from_delayed(event: WhileDelayed) -> Fate {
    match event {
        WhileDelayed::Due => Fate::Ready,
        WhileDelayed::Removed(removal) => Fate::Gone(Exit::Removed(removal)),
    }
}

/// What can happen to an unacked message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhileUnacked {
    /// It is acked.
    Acked,
    /// It is nacked or rejected without requeue.
    Rejected,
    /// Its queue's `x-ack-timeout` has passed.
    AckTimedOut,
    /// It goes back.
    Requeued(Requeue),
}

/// Why an unacked message goes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requeue {
    /// `basic.reject` with requeue.
    Failed,
    /// `basic.nack` with requeue, or `basic.recover`.
    Returned,
    /// It failed, and the worker chose how long it waits.
    After(Duration),
    /// Its `x-consumer-timeout` has passed.
    TimedOut,
    /// Its channel or connection is gone.
    WorkerLost {
        /// Whether its consumer held nothing else.
        alone: bool,
    },
    /// It was never started, or the broker is restarting. Only this is not an attempt.
    Released,
}

/// The fate of an unacked message, whose failed `attempts` this brings up to date.
///
/// `backoff` is given the cause and the new count, and says how long the queue makes it wait.
#[inline]
pub fn from_unacked(
    event: WhileUnacked,
    attempts: &mut u16,
    delivery_limit: Option<u16>,
    backoff: impl FnOnce(Requeue, u16) -> Option<Duration>,
) -> Fate {
    let requeue = match event {
        WhileUnacked::Acked => return Fate::Gone(Exit::Acked),
        WhileUnacked::Rejected => return Fate::Dead(Death::Rejected),
        WhileUnacked::AckTimedOut => return Fate::Dead(Death::Timeout),
        WhileUnacked::Requeued(Requeue::Released) => return Fate::Ready,
        WhileUnacked::Requeued(requeue) => requeue,
    };
    *attempts = attempts.saturating_add(1);
    // Any one of the messages that a worker held may have crashed it, so none is condemned yet.
    let to_blame = requeue != Requeue::WorkerLost { alone: false };
    match requeue {
        _ if to_blame && delivery_limit.is_some_and(|limit| *attempts > limit) => {
            Fate::Dead(Death::DeliveryLimit)
        }
        Requeue::After(delay) => after(Some(delay)),
        _ => after(backoff(requeue, *attempts)),
    }
}

/// What a queue's dead-letter target did with a dead message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The queue has none.
    Absent,
    /// At least one queue took it.
    Took,
    /// It leads only to queues that the message would circle through for ever.
    Cycle,
    /// It leads to no queue that takes it.
    DeadEnd,
}

/// How a dead message leaves.
#[inline]
pub fn from_dead(death: Death, target: Target) -> Exit {
    match target {
        Target::Absent | Target::Cycle => Exit::Discarded(death),
        Target::Took => Exit::DeadLettered(death),
        Target::DeadEnd => Exit::Orphaned(death),
    }
}

#[inline]
fn after(delay: Option<Duration>) -> Fate {
    delay.filter(|delay| !delay.is_zero()).map_or(Fate::Ready, Fate::Delayed)
}

/// Why a message is dead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Death {
    /// A worker rejected it.
    Rejected,
    /// Its time to live ran out.
    Expired,
    /// Its queue was too long.
    MaxLength,
    /// It failed too often.
    DeliveryLimit,
    /// It stayed unsettled past `x-ack-timeout`.
    Timeout,
}

impl Death {
    /// Every reason.
    pub const ALL: [Self; 5] =
        [Self::Rejected, Self::Expired, Self::MaxLength, Self::DeliveryLimit, Self::Timeout];

    /// The reason as `x-death` gives it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rejected => "rejected",
            Self::Expired => "expired",
            Self::MaxLength => "maxlen",
            Self::DeliveryLimit => "delivery_limit",
            Self::Timeout => "timeout",
        }
    }
}

/// Why a message is taken out without being delivered or dead-lettered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Removal {
    /// Its queue was purged.
    Purged,
    /// Its queue was deleted, or expired.
    QueueDeleted,
    /// Its stored body failed its checksum.
    Damaged,
    /// An operator moved it to another queue.
    Moved,
}

impl Removal {
    fn as_str(self) -> &'static str {
        match self {
            Self::Purged => "purged",
            Self::QueueDeleted => "queue_deleted",
            Self::Damaged => "damaged",
            Self::Moved => "moved",
        }
    }
}

/// A way for a message to leave a queue, or never to enter one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Exit {
    /// A worker acked it.
    Acked,
    /// It was sent to a worker that does not ack.
    AutoAcked,
    /// No queue was bound to take it.
    Unroutable,
    /// A full queue refused it.
    Refused,
    /// It was taken out.
    Removed(Removal),
    /// It died, and went to the dead-letter target.
    DeadLettered(Death),
    /// It died, its target led nowhere, and it went to `fairlane.orphans`.
    Orphaned(Death),
    /// It died, and had nowhere to go.
    Discarded(Death),
}

impl Exit {
    /// Its name in metrics and JSON, and the death that led to it if one did.
    pub fn name(self) -> (&'static str, Option<Death>) {
        match self {
            Self::Acked => ("acked", None),
            Self::AutoAcked => ("auto_acked", None),
            Self::Unroutable => ("unroutable", None),
            Self::Refused => ("refused", None),
            Self::Removed(removal) => (removal.as_str(), None),
            Self::DeadLettered(death) => ("dead_lettered", Some(death)),
            Self::Orphaned(death) => ("orphaned", Some(death)),
            Self::Discarded(death) => ("discarded", Some(death)),
        }
    }
}
