//! The queue arguments that are known, and the types of queue that each belongs to.

use super::reader::{Arguments, InvalidArgument};
use crate::{Table, Value, protocol::arguments::*};

/// The queue type that RabbitMQ takes for none.
const NO_TYPE: &str = "undefined";

#[derive(Clone, Copy, PartialEq)]
enum For {
    Any,
    Classic,
    Quorum,
    Stream,
}

const KNOWN: &[(&str, For)] = &[
    (QUEUE_TYPE, For::Any),
    (MESSAGE_TTL, For::Any),
    (EXPIRES, For::Any),
    (MAX_LENGTH, For::Any),
    (MAX_LENGTH_BYTES, For::Any),
    (OVERFLOW, For::Any),
    (DEAD_LETTER_EXCHANGE, For::Any),
    (DEAD_LETTER_ROUTING_KEY, For::Any),
    (DELIVERY_LIMIT, For::Any),
    (SINGLE_ACTIVE_CONSUMER, For::Any),
    (ACK_TIMEOUT, For::Any),
    (CONSUMER_TIMEOUT, For::Any),
    (DISPATCH, For::Any),
    (DELAYED_RETRY_TYPE, For::Any),
    (DELAYED_RETRY_MIN, For::Any),
    (DELAYED_RETRY_MAX, For::Any),
    (DELAYED_RETRY_BACKOFF, For::Any),
    (KEY_HEADER, For::Any),
    (KEY_CONCURRENCY, For::Any),
    ("x-queue-leader-locator", For::Any),
    (MAX_PRIORITY, For::Classic),
    ("x-queue-mode", For::Classic),
    ("x-queue-version", For::Classic),
    ("x-queue-master-locator", For::Classic),
    (DEAD_LETTER_STRATEGY, For::Quorum),
    ("x-max-in-memory-length", For::Quorum),
    ("x-max-in-memory-bytes", For::Quorum),
    ("x-quorum-initial-group-size", For::Quorum),
    ("x-max-age", For::Stream),
    ("x-stream-max-segment-size-bytes", For::Stream),
    ("x-initial-cluster-size", For::Stream),
];

/// Refuses what RabbitMQ refuses, among the arguments that mean nothing on one node too.
pub(super) fn check_declared(table: &Table, quorum: bool) -> Result<(), InvalidArgument> {
    let (own, kind) = if quorum { (For::Quorum, "quorum") } else { (For::Classic, "classic") };
    let mut foreign = KNOWN.iter().filter(|(_, owner)| ![For::Any, own].contains(owner));
    if let Some((name, _)) = foreign.find(|(name, _)| table.get(name).is_some()) {
        return Err(InvalidArgument::new(name, format!("a {kind} queue does not take it")));
    }
    if table.get(KEY_HEADER).and(table.get(MAX_PRIORITY)).is_some() {
        return Err(InvalidArgument::new(KEY_HEADER, "a queue has keys or priorities, not both"));
    }
    let arguments = Arguments(table);
    arguments.choice("x-queue-mode", &[("default", ()), ("lazy", ())])?;
    let locators = ["client-local", "balanced", "random", "least-leaders"];
    arguments.choice("x-queue-leader-locator", &locators.map(|locator| (locator, ())))?;
    arguments.choice(DEAD_LETTER_STRATEGY, &[("at-most-once", ()), ("at-least-once", ())])?;
    arguments.integer("x-queue-version", 1..=2)?;
    arguments.integer("x-quorum-initial-group-size", 1..=i64::MAX)?;
    arguments.integer("x-max-in-memory-length", 0..=i64::MAX)?;
    arguments.integer("x-max-in-memory-bytes", 0..=i64::MAX)?;
    Ok(())
}

/// The value by which two declarations are compared. No queue type means the classic one.
pub(crate) fn compared(table: &Table, name: &str) -> Option<Value> {
    let value = table.get(name);
    let is_unset = || value.is_none_or(|value| value.as_str() == Some(NO_TYPE));
    if name == QUEUE_TYPE && is_unset() { Some("classic".into()) } else { value.cloned() }
}

/// The first argument that makes a second declaration differ from the first.
pub(crate) fn first_difference(current: &Table, received: &Table) -> Option<&'static str> {
    if current == received {
        return None;
    }
    let mut names = KNOWN.iter().map(|(name, _)| *name).filter(|name| *name != CONSUMER_TIMEOUT);
    names.find(|name| match (compared(current, name), compared(received, name)) {
        (Some(current), Some(received)) => !current.is_equivalent(&received),
        (current, received) => current.or(received).is_some(),
    })
}

/// Whether the arguments ask for a quorum queue.
pub(super) fn is_quorum(table: &Table) -> Result<bool, InvalidArgument> {
    match compared(table, QUEUE_TYPE).as_ref().and_then(Value::as_str) {
        Some("classic") => Ok(false),
        Some("quorum") => Ok(true),
        _ => Err(InvalidArgument::new(QUEUE_TYPE, "expected classic or quorum")),
    }
}

/// Each name in `table` that is not known, with the nearest one that is.
pub(crate) fn unknown(table: &Table) -> impl Iterator<Item = (&str, impl Fn() -> &'static str)> {
    let known = || KNOWN.iter().map(|(name, _)| *name);
    let names = table.iter().map(|(name, _)| name);
    names.filter(move |name| known().all(|known| known != *name)).map(move |name| {
        let nearest = move || known().min_by_key(|known| strsim::levenshtein(known, name));
        (name, move || nearest().unwrap_or_default())
    })
}
