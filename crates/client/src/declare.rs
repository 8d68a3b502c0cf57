//! A queue's options, and declaring it.

use std::{sync::Arc, time::Duration};

use fairlane_core::{
    Name, Table, Value,
    protocol::{Call, QueueDeclaration, Reply, ReplyCode, arguments},
};

use crate::{
    backoff::Backoff,
    error::{Error, Result},
    exchange::Exchange,
    queue::Queue,
    shared::Connection,
    time::millis,
};

/// What a full queue does with one more message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overflow {
    /// Takes it, and dead-letters the oldest. This is the default.
    DropOldest,
    /// Refuses it, so that the publish fails with [`Error::Nacked`].
    Refuse,
    /// Refuses it, and dead-letters it too.
    RefuseAndDeadLetter,
}

/// How a queue shares its messages among consumers. Their prefetch holds under each.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dispatch {
    /// In turn, among those that have room.
    Fair,
    /// Each gets the smallest window that keeps it busy. Fairlane only.
    Adaptive,
    /// By the policy that is registered on the broker under this name. Fairlane only.
    Named(String),
}

/// A [`Queue`] that is yet to be declared. By default it is durable and has no limits.
///
/// An option that the broker would ignore makes [`declare`](Self::declare) fail with
/// [`Error::Unsupported`].
#[derive(Clone, Debug)]
#[must_use = "a queue does nothing until it is declared"]
pub struct QueueBuilder {
    connection: Arc<Connection>,
    /// `None` asks the broker for one.
    name: Option<String>,
    declaration: QueueDeclaration,
    dead_letter_queue: Option<String>,
    replicated: bool,
}

impl QueueBuilder {
    pub(crate) fn new(connection: Arc<Connection>, name: Option<String>) -> Self {
        let declaration = QueueDeclaration { durable: true, ..QueueDeclaration::default() };
        Self { connection, name, declaration, dead_letter_queue: None, replicated: false }
    }

    /// Moves rejected, expired and over-limit messages to this queue, which is declared too if it
    /// does not exist.
    pub fn dead_letter_to(mut self, queue: impl Into<String>) -> Self {
        self.dead_letter_queue = Some(queue.into());
        self
    }

    /// Publishes dead letters to an exchange instead, with this routing key or else their own.
    pub fn dead_letter_through(mut self, exchange: &Exchange, routing_key: Option<&str>) -> Self {
        self.dead_letter_queue = None;
        if let Some(key) = routing_key {
            self = self.argument(arguments::DEAD_LETTER_ROUTING_KEY, key);
        }
        self.argument(arguments::DEAD_LETTER_EXCHANGE, exchange.name())
    }

    /// Makes it a quorum queue, which a RabbitMQ cluster replicates and Fairlane keeps on its one
    /// node. It dead-letters to `NAME.dead` unless told otherwise, by default after 20 failed
    /// attempts, and refuses messages when it is full.
    pub fn replicated(self) -> Self {
        Self { replicated: true, ..self }.argument(arguments::QUEUE_TYPE, "quorum")
    }

    /// Lets it be lost when the broker restarts.
    pub fn transient(mut self) -> Self {
        self.declaration.durable = false;
        self
    }

    /// Keeps other connections from reading it, and deletes it when this one ends.
    pub fn exclusive(mut self) -> Self {
        self.declaration.exclusive = true;
        self.transient()
    }

    /// Deletes it when its last consumer leaves.
    pub fn auto_delete(mut self) -> Self {
        self.declaration.auto_delete = true;
        self
    }

    /// Deletes it when it has gone unused for this long.
    pub fn expires(self, unused_for: Duration) -> Self {
        self.argument(arguments::EXPIRES, millis(unused_for))
    }

    /// Dead-letters a message that has waited this long.
    pub fn message_ttl(self, ttl: Duration) -> Self {
        self.argument(arguments::MESSAGE_TTL, millis(ttl))
    }

    /// The most messages that may wait.
    pub fn max_length(self, messages: u32) -> Self {
        self.argument(arguments::MAX_LENGTH, i64::from(messages))
    }

    /// The most bytes that the bodies of waiting messages may have.
    pub fn max_bytes(self, bytes: u64) -> Self {
        self.argument(arguments::MAX_LENGTH_BYTES, i64::try_from(bytes).unwrap_or(i64::MAX))
    }

    /// What happens at [`max_length`](Self::max_length) or [`max_bytes`](Self::max_bytes).
    pub fn overflow(self, overflow: Overflow) -> Self {
        let mode = match overflow {
            Overflow::DropOldest => "drop-head",
            Overflow::Refuse => "reject-publish",
            Overflow::RefuseAndDeadLetter => "reject-publish-dlx",
        };
        self.argument(arguments::OVERFLOW, mode)
    }

    /// Orders messages by their [priority](crate::Publish::priority), from 0 to `highest`.
    pub fn priorities(self, highest: u8) -> Self {
        self.argument(arguments::MAX_PRIORITY, i32::from(highest))
    }

    /// Dead-letters a message that has failed more often than this. On RabbitMQ the queue must be
    /// [`replicated`](Self::replicated).
    pub fn delivery_limit(self, retries: u32) -> Self {
        self.argument(arguments::DELIVERY_LIMIT, i64::from(retries))
    }

    /// Sends everything to one consumer, and to the next when that one leaves.
    pub fn single_active_consumer(self) -> Self {
        self.argument(arguments::SINGLE_ACTIVE_CONSUMER, true)
    }

    /// Dead-letters a delivery that is unsettled this long after it was started. Fairlane only.
    pub fn ack_timeout(self, timeout: Duration) -> Self {
        self.argument(arguments::ACK_TIMEOUT, millis(timeout))
    }

    /// Requeues a delivery that is unsettled for this long. RabbitMQ looks only once a minute, and
    /// ends the consumer too.
    pub fn consumer_timeout(self, timeout: Duration) -> Self {
        self.argument(arguments::CONSUMER_TIMEOUT, millis(timeout))
    }

    /// Has a failed message wait before it is tried again. RabbitMQ can from 4.3, if the backoff
    /// is linear and the queue replicated.
    pub fn backoff(mut self, backoff: Backoff) -> Self {
        if backoff.exponential {
            self = self.argument(arguments::DELAYED_RETRY_BACKOFF, "exponential");
        }
        self.argument(arguments::DELAYED_RETRY_TYPE, "all")
            .argument(arguments::DELAYED_RETRY_MIN, millis(backoff.min))
            .argument(arguments::DELAYED_RETRY_MAX, millis(backoff.max))
    }

    /// How messages are shared among consumers.
    pub fn dispatch(self, dispatch: Dispatch) -> Self {
        let policy = match &dispatch {
            Dispatch::Fair => "fair",
            Dispatch::Adaptive => "adaptive",
            Dispatch::Named(name) => name,
        };
        self.argument(arguments::DISPATCH, policy)
    }

    /// Takes each message's [key](crate::Publish::key) from this header. Keys take turns, so one
    /// cannot hold up the rest. Fairlane only.
    pub fn keyed_by(self, header: &str) -> Self {
        self.argument(arguments::KEY_HEADER, header)
    }

    /// The most messages of one key that may be under way; 1 keeps each key's strictly in order.
    pub fn key_concurrency(self, messages: u32) -> Self {
        self.argument(arguments::KEY_CONCURRENCY, i64::from(messages))
    }

    /// Sets an argument that has no method here.
    pub fn argument(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.declaration.arguments.insert(name, value);
        self
    }

    /// Creates the queue, or checks that it exists with the same options. It is declared again
    /// after a reconnect.
    pub async fn declare(mut self) -> Result<Queue> {
        self.declaration.name = self.checked_name()?;
        if self.replicated {
            self.complete_replication()?;
        }
        self.connection.with(|s| s.support().check_queue(&self.declaration.arguments))?;
        if let Some(dead) = self.dead_letter_queue.take() {
            ensure_dead_letter_queue(&self.connection, &dead, self.replicated).await?;
            self = self
                .argument(arguments::DEAD_LETTER_EXCHANGE, "")
                .argument(arguments::DEAD_LETTER_ROUTING_KEY, dead);
        }
        let arguments = self.declaration.arguments.clone();
        match self.connection.call(Call::DeclareQueue(self.declaration)).await? {
            Reply::Queue { name, .. } => {
                Ok(Queue::new(self.connection, name, self.name.is_none(), arguments))
            }
            _ => Err(Error::unexpected("reply")),
        }
    }

    /// Uses a queue that exists, whatever its options. Fails if there is none.
    pub async fn existing(self) -> Result<Queue> {
        let plain = QueueDeclaration { durable: true, ..QueueDeclaration::default() };
        if self.declaration != plain || self.dead_letter_queue.is_some() {
            return Err(Error::invalid(
                "`existing` takes a queue as it is; `declare` sets options",
            ));
        }
        let queue = Queue::new(self.connection.clone(), self.checked_name()?, false, Table::new());
        queue.counts().await.map(|_| queue)
    }

    fn checked_name(&self) -> Result<Name> {
        self.name.as_deref().map_or(Ok(Name::default()), queue_name)
    }

    /// RabbitMQ dead-letters without loss only if it is asked to, and the queue refuses overflow.
    fn complete_replication(&mut self) -> Result<()> {
        let given = &mut self.declaration.arguments;
        match given.get(arguments::OVERFLOW).and_then(Value::as_str) {
            None | Some("reject-publish") => {
                given.insert(arguments::OVERFLOW, "reject-publish");
                given.insert(arguments::DEAD_LETTER_STRATEGY, "at-least-once");
            }
            Some("reject-publish-dlx") => {
                return Err(Error::invalid(
                    "a replicated queue cannot dead-letter what it refuses",
                ));
            }
            Some(_) => {}
        }
        if given.get(arguments::DEAD_LETTER_EXCHANGE).is_none() {
            let name = &self.declaration.name;
            self.dead_letter_queue
                .get_or_insert_with(|| arguments::default_dead_letter_queue(name));
        }
        Ok(())
    }
}

/// To a broker, an empty name means some other queue.
fn queue_name(name: &str) -> Result<Name> {
    match name {
        "" => {
            Err(Error::invalid("a queue needs a name; `temporary_queue` asks the broker for one"))
        }
        name => Ok(Name::new(name)?),
    }
}

/// Declares a queue for dead letters, unless one of that name exists, whatever its options.
pub(crate) async fn ensure_dead_letter_queue(
    connection: &Connection,
    name: &str,
    replicated: bool,
) -> Result<()> {
    let name = queue_name(name)?;
    let mut queue = QueueDeclaration { name: name.clone(), durable: true, ..Default::default() };
    if replicated {
        queue.arguments.insert(arguments::QUEUE_TYPE, "quorum");
        // Otherwise RabbitMQ discards a dead letter that has been looked at 20 times.
        queue.arguments.insert(arguments::DELIVERY_LIMIT, -1);
    }
    let Err(refusal) = connection.call(Call::DeclareQueue(queue)).await else { return Ok(()) };
    let may_exist =
        matches!(refusal.code(), Some(ReplyCode::PRECONDITION_FAILED | ReplyCode::ACCESS_REFUSED));
    if may_exist && connection.call(Call::CheckQueue(name)).await.is_ok() {
        return Ok(());
    }
    Err(refusal)
}
