//! What a queue's arguments mean.

mod backoff;
mod known;
mod reader;

use std::time::Duration;

use backoff::{Backoff, Covers};
pub(crate) use known::{compared, first_difference, unknown};
pub use reader::InvalidArgument;
pub(crate) use reader::{Arguments, MAX_MILLIS};

use crate::{Name, Table, delivery::Room, protocol::arguments::*};

/// A quorum queue's delivery limit, if it has a dead-letter target and sets none.
const QUORUM_DELIVERY_LIMIT: u16 = 20;

pub(crate) struct Options {
    pub(crate) quorum: bool,
    pub(crate) sorting: Sorting,
    pub(crate) message_ttl: Option<Duration>,
    pub(crate) expires: Option<Duration>,
    pub(crate) length: Option<LengthLimit>,
    pub(crate) dead_letter: Option<DeadLetterTarget>,
    pub(crate) delivery_limit: Option<u16>,
    pub(crate) backoff: Option<Backoff>,
    pub(crate) ack_timeout: Option<Duration>,
    pub(crate) consumer_timeout: Option<Duration>,
    pub(crate) single_active_consumer: bool,
    pub(crate) dispatch: Option<Name>,
}

pub(crate) enum Sorting {
    FirstIn,
    Priority {
        max: u8,
    },
    /// A quorum queue's two priorities.
    HighAndNormal,
    Key {
        header: Name,
        concurrency: Option<u32>,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct LengthLimit {
    messages: u64,
    body_bytes: u64,
    /// What a publish past the limit meets. [`Room::Free`] is `drop-head`.
    pub(crate) when_full: Room,
}

impl LengthLimit {
    pub(crate) fn is_exceeded(&self, messages: usize, body_bytes: u64) -> bool {
        messages as u64 > self.messages || body_bytes > self.body_bytes
    }
}

#[derive(Clone)]
pub(crate) struct DeadLetterTarget {
    pub(crate) exchange: Name,
    pub(crate) routing_key: Option<Name>,
}

impl DeadLetterTarget {
    pub(crate) fn queue(name: Name) -> Self {
        Self { exchange: Name::default(), routing_key: Some(name) }
    }
}

/// How long a delivery may stay unsettled, and what happens then.
#[derive(Clone, Copy)]
pub(crate) struct Timeout {
    pub(crate) after: Duration,
    pub(crate) dead_letters: bool,
}

type Result<T> = std::result::Result<T, InvalidArgument>;

impl Options {
    /// Reads the arguments that a client `declared`, over those that the broker's rules supply.
    pub(crate) fn parse(declared: &Table, mut supplied: Table) -> Result<Self> {
        let quorum = known::is_quorum(declared)?;
        known::check_declared(declared, quorum)?;
        // A rule's routing key is meant for the rule's exchange.
        if declared.get(DEAD_LETTER_EXCHANGE).is_some() {
            supplied.remove(DEAD_LETTER_ROUTING_KEY);
        }
        let both = declared.iter().chain(supplied.iter());
        let both: Table = both.map(|(name, value)| (name, value.clone())).collect();
        let arguments = Arguments(&both);
        let dead_letter = dead_letter_target(arguments)?;
        let default_limit = (quorum && dead_letter.is_some()).then_some(QUORUM_DELIVERY_LIMIT);
        Ok(Self {
            quorum,
            sorting: sorting(arguments, quorum)?,
            message_ttl: arguments.millis(MESSAGE_TTL, 0)?,
            expires: arguments.millis(EXPIRES, 1)?,
            length: length_limit(arguments, quorum)?,
            dead_letter,
            delivery_limit: delivery_limit(arguments, default_limit)?,
            backoff: backoff(arguments)?,
            ack_timeout: arguments.millis(ACK_TIMEOUT, 1)?,
            consumer_timeout: arguments.millis(CONSUMER_TIMEOUT, 1)?,
            single_active_consumer: arguments.flag(SINGLE_ACTIVE_CONSUMER)?.unwrap_or(false),
            dispatch: arguments.name(DISPATCH)?,
        })
    }

    /// The first timeout that a delivery meets. A consumer's own replaces the queue's.
    pub(crate) fn timeout(&self, consumers_own: Option<Duration>) -> Option<Timeout> {
        let dead_letter = self.ack_timeout.map(|after| Timeout { after, dead_letters: true });
        let requeue = consumers_own.or(self.consumer_timeout);
        let requeue = requeue.map(|after| Timeout { after, dead_letters: false });
        dead_letter.into_iter().chain(requeue).min_by_key(|timeout| timeout.after)
    }

    /// Whether redeliveries carry `x-delivery-count`.
    pub(crate) fn counts_deliveries(&self) -> bool {
        self.quorum || self.delivery_limit.is_some()
    }
}

fn sorting(arguments: Arguments<'_>, quorum: bool) -> Result<Sorting> {
    let max_priority = arguments.integer(MAX_PRIORITY, 0..=u8::MAX)?;
    let concurrency = arguments.integer(KEY_CONCURRENCY, 1..=u32::MAX)?;
    Ok(match (arguments.name(KEY_HEADER)?, max_priority) {
        (Some(header), _) => Sorting::Key { header, concurrency },
        _ if concurrency.is_some() => return Err(needs(KEY_CONCURRENCY, KEY_HEADER)),
        _ if quorum => Sorting::HighAndNormal,
        (_, Some(max @ 1..)) => Sorting::Priority { max },
        _ => Sorting::FirstIn,
    })
}

fn length_limit(arguments: Arguments<'_>, quorum: bool) -> Result<Option<LengthLimit>> {
    // RabbitMQ's quorum queues accept `reject-publish-dlx`, and then drop their head.
    let dead_lettering = if quorum { Room::Free } else { Room::FullAndDeadLetters };
    let modes = [
        ("drop-head", Room::Free),
        ("reject-publish", Room::Full),
        ("reject-publish-dlx", dead_lettering),
    ];
    let when_full = arguments.choice(OVERFLOW, &modes)?.unwrap_or(Room::Free);
    let messages = arguments.integer(MAX_LENGTH, 0..=u64::MAX)?;
    let body_bytes = arguments.integer(MAX_LENGTH_BYTES, 0..=u64::MAX)?;
    Ok(messages.or(body_bytes).map(|_| LengthLimit {
        messages: messages.unwrap_or(u64::MAX),
        body_bytes: body_bytes.unwrap_or(u64::MAX),
        when_full,
    }))
}

fn dead_letter_target(arguments: Arguments<'_>) -> Result<Option<DeadLetterTarget>> {
    match (arguments.name(DEAD_LETTER_EXCHANGE)?, arguments.name(DEAD_LETTER_ROUTING_KEY)?) {
        (None, Some(_)) => Err(needs(DEAD_LETTER_ROUTING_KEY, DEAD_LETTER_EXCHANGE)),
        (exchange, routing_key) => {
            Ok(exchange.map(|exchange| DeadLetterTarget { exchange, routing_key }))
        }
    }
}

/// A negative limit means none. So does one that the count of attempts cannot pass.
fn delivery_limit(arguments: Arguments<'_>, default: Option<u16>) -> Result<Option<u16>> {
    Ok(arguments.signed(DELIVERY_LIMIT)?.map_or(default, |limit| limit.try_into().ok()))
}

fn backoff(arguments: Arguments<'_>) -> Result<Option<Backoff>> {
    let types = [
        ("disabled", None),
        ("all", Some(Covers::All)),
        ("failed", Some(Covers::Failed)),
        ("returned", Some(Covers::Returned)),
    ];
    let shapes = [("linear", false), ("exponential", true)];
    let exponential = arguments.choice(DELAYED_RETRY_BACKOFF, &shapes)?.unwrap_or(false);
    let min = arguments.millis(DELAYED_RETRY_MIN, 0)?;
    let max = arguments.millis(DELAYED_RETRY_MAX, 0)?.unwrap_or(Duration::from_millis(MAX_MILLIS));
    let Some(covers) = arguments.choice(DELAYED_RETRY_TYPE, &types)?.flatten() else {
        return Ok(None);
    };
    let min = min.ok_or_else(|| needs(DELAYED_RETRY_TYPE, DELAYED_RETRY_MIN))?;
    Ok(Some(Backoff { covers, min, max, exponential }))
}

fn needs(name: &str, other: &str) -> InvalidArgument {
    InvalidArgument::new(name, format!("it needs {other} too"))
}
