//! What a load is made of.

use std::time::Duration;

use super::wire::Value;

/// One publisher and some consumers, as data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    /// The letter that its queues' names start with. Loads that run together need their own.
    pub(crate) prefix: char,
    /// How many queues the publisher takes turns among.
    pub(crate) queues: usize,
    pub(crate) arguments: &'static [(&'static str, Value<'static>)],
    pub(crate) route: Route,
    /// How many bindings of the exchange match no message.
    pub(crate) idle_bindings: usize,
    /// At least 16.
    pub(crate) body_len: usize,
    pub(crate) properties: Properties,
    /// Whether the queues are durable and the messages persistent.
    pub(crate) persistent: bool,
    /// The most publishes that await a confirm; `None` leaves confirms off.
    pub(crate) confirms: Option<u64>,
    /// The most messages that are published and not yet settled for good.
    pub(crate) ahead: u64,
    /// How long the publisher rests before each write.
    pub(crate) pause: Duration,
    /// Consumers are dealt in turn to the queues, and to the channels.
    pub(crate) consumers: usize,
    pub(crate) connections: usize,
    pub(crate) channels_per_connection: u16,
    pub(crate) prefetch: u16,
    pub(crate) channel_prefetch: Option<u16>,
    /// What is said of a message each time it arrives. It must arrive exactly this often.
    pub(crate) verdicts: &'static [Verdict],
}

impl Load {
    /// The load that all others are variations of.
    pub(crate) const PLAIN: Self = Self {
        prefix: 'q',
        queues: 1,
        arguments: &[],
        route: Route::Default,
        idle_bindings: 0,
        body_len: 16,
        properties: Properties::None,
        persistent: false,
        confirms: None,
        ahead: 20_000,
        pause: Duration::ZERO,
        consumers: 1,
        connections: 1,
        channels_per_connection: 1,
        prefetch: 1000,
        channel_prefetch: None,
        verdicts: &[Verdict::Ack],
    };

    /// The name of a queue: the prefix and six hexadecimal digits.
    pub(crate) fn queue(&self, index: usize) -> String {
        format!("{}{index:06x}", self.prefix)
    }

    /// The queue that rejected messages go to, if any are rejected. It comes after the others.
    pub(crate) fn dead_letter_queue(&self) -> Option<String> {
        self.verdicts.contains(&Verdict::Reject).then(|| self.queue(self.queues))
    }

    pub(super) fn all_queues(&self) -> Vec<String> {
        (0..self.queues).map(|index| self.queue(index)).chain(self.dead_letter_queue()).collect()
    }
}

/// The kind of exchange that messages pass through.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    Default,
    Direct,
    Fanout,
    Topic,
    /// Matches one of the headers of [`Properties::Typical`].
    Headers,
}

impl Route {
    pub(super) fn exchange(self) -> &'static str {
        match self {
            Self::Default => "",
            Self::Direct => "amq.direct",
            Self::Fanout => "amq.fanout",
            Self::Topic => "amq.topic",
            Self::Headers => "amq.headers",
        }
    }

    /// The routing key of a message for `queue`. It always ends in the queue's name.
    pub(super) fn routing_key(self, queue: &str) -> String {
        match self {
            Self::Topic => format!("jobs.resize.{queue}"),
            _ => queue.to_owned(),
        }
    }

    pub(super) fn binding_key(self, queue: &str) -> String {
        match self {
            Self::Topic => format!("jobs.*.{queue}"),
            _ => queue.to_owned(),
        }
    }
}

/// The properties that each message carries.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Properties {
    None,
    /// A content type, five headers, and two ids that differ per message, as task frameworks send.
    Typical,
    /// Priorities below this one, in turn.
    Priorities(u32),
    /// This many values of the header `key`, in turn.
    Keys(u32),
    /// An `x-delay` of `least` milliseconds and up to `spread` more, in no order.
    Delays {
        least: u32,
        spread: u32,
    },
}

/// What a consumer says of a delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Ack,
    Requeue,
    Reject,
}
