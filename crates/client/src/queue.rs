//! A handle to a queue.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use fairlane_core::{
    Name, Table, Value,
    protocol::{Call, Destination, Reply, arguments},
};

use crate::{
    consumer::ConsumerBuilder,
    delivery::{Delivery, Duty},
    error::{Error, Result},
    exchange::{Exchange, Pattern},
    pipeline,
    publish::{Address, Publish},
    session::{Answer, Mode},
    shared::{Connection, Lease},
};

/// A handle to a queue. Clones are cheap, and keep the client's connection open.
#[derive(Clone, Debug)]
pub struct Queue {
    pub(crate) connection: Arc<Connection>,
    /// For a server-named queue, its first name.
    pub(crate) name: Name,
    server_named: bool,
    /// What it was declared with, if this handle declared it.
    arguments: Arc<Table>,
    key_header: Option<Arc<str>>,
    /// Gets have a channel per queue, so that one queue's error requeues nothing from another.
    getter: Arc<OnceLock<Arc<Lease>>>,
}

/// How busy a queue is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueCounts {
    /// The messages that are waiting for a consumer.
    pub ready: u32,
    /// The consumers.
    pub consumers: u32,
}

impl Queue {
    pub(crate) fn new(
        connection: Arc<Connection>,
        name: Name,
        server_named: bool,
        arguments: Table,
    ) -> Self {
        let key_header =
            arguments.get(arguments::KEY_HEADER).and_then(Value::as_str).map(Arc::from);
        let (arguments, getter) = (Arc::new(arguments), Arc::default());
        Self { connection, name, server_named, arguments, key_header, getter }
    }

    /// Its name. A [temporary](crate::Client::temporary_queue) queue's changes with a reconnect.
    pub fn name(&self) -> Name {
        self.connection.with(|session| session.current_name(&self.name))
    }

    /// Publishes bytes or text straight to this queue.
    #[inline]
    pub fn publish<B: AsRef<[u8]>>(&self, body: B) -> Publish<'_, B> {
        let name = match self.server_named {
            true => Cow::Owned(self.name().into()),
            false => Cow::Borrowed(self.name.as_str()),
        };
        let address = Address { key_header: self.key_header.as_deref(), ..Address::new("", name) };
        Publish::new(&self.connection, address, body)
    }

    /// Publishes `payload` as JSON.
    #[cfg(feature = "json")]
    pub fn publish_json(&self, payload: &(impl serde::Serialize + ?Sized)) -> Publish<'_, Vec<u8>> {
        self.publish(Vec::new()).json(payload)
    }

    /// Publishes each of `bodies` in order, many at a time, and waits for all their confirms.
    ///
    /// It stops at the first that fails, when later ones may have been sent.
    pub async fn publish_all(&self, bodies: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<()> {
        let messages = bodies.into_iter().map(|body| self.publish(body).outgoing());
        pipeline::publish_all(&self.connection, messages).await
    }

    /// Prepares a consumer, for handling each delivery yourself.
    pub fn consumer(&self) -> ConsumerBuilder {
        ConsumerBuilder::new(self.connection.clone(), self.name.clone(), self.is_replicated())
    }

    /// Takes the next message, if one is ready. A consumer is much faster for more than a few.
    pub async fn get(&self) -> Result<Option<Delivery>> {
        let lease = self.getter.get_or_init(|| Lease::new(&self.connection, Mode::Plain, 0));
        let call = Call::Get { queue: self.name.clone(), auto_ack: false };
        let Answer::Got(receipt, parcel) = self.connection.ask(lease.id, call).await? else {
            return Ok(None);
        };
        let backs_off = self.argument(arguments::DELAYED_RETRY_TYPE).is_some();
        Ok(Some(Delivery::new(lease.clone(), receipt, parcel, Duty::Settle { backs_off })))
    }

    /// Has `source` send this queue the messages that match `pattern`.
    pub async fn bind(&self, source: &Exchange, pattern: impl Into<Pattern>) -> Result<()> {
        let binding = pattern.into().binding(source, Destination::Queue(self.name.clone()))?;
        self.connection.call(Call::Bind(binding)).await.map(drop)
    }

    /// Undoes [`bind`](Self::bind).
    pub async fn unbind(&self, source: &Exchange, pattern: impl Into<Pattern>) -> Result<()> {
        let binding = pattern.into().binding(source, Destination::Queue(self.name.clone()))?;
        self.connection.call(Call::Unbind(binding)).await.map(drop)
    }

    /// Asks the broker how busy the queue is.
    pub async fn counts(&self) -> Result<QueueCounts> {
        match self.connection.call(Call::CheckQueue(self.name.clone())).await? {
            Reply::Queue { messages, consumers, .. } => {
                Ok(QueueCounts { ready: messages, consumers })
            }
            _ => Err(Error::unexpected("reply")),
        }
    }

    /// Discards the messages that no consumer holds, and tells how many there were.
    pub async fn purge(&self) -> Result<u32> {
        self.discard(Call::PurgeQueue(self.name.clone())).await
    }

    /// Deletes the queue, and tells how many messages went with it.
    pub async fn delete(&self) -> Result<u32> {
        self.remove(false, false).await
    }

    /// Deletes the queue, or fails if it has ready messages.
    pub async fn delete_if_empty(&self) -> Result<()> {
        self.remove(false, true).await.map(drop)
    }

    /// Like [`delete`](Self::delete), but fails if the queue has consumers.
    pub async fn delete_if_unused(&self) -> Result<u32> {
        self.remove(true, false).await
    }

    async fn remove(&self, if_unused: bool, if_empty: bool) -> Result<u32> {
        self.discard(Call::DeleteQueue { name: self.name.clone(), if_unused, if_empty }).await
    }

    async fn discard(&self, call: Call) -> Result<u32> {
        match self.connection.call(call).await? {
            Reply::Purged(count) | Reply::Deleted(count) => Ok(count),
            _ => Err(Error::unexpected("reply")),
        }
    }

    pub(crate) fn argument(&self, name: &str) -> Option<&Value> {
        self.arguments.get(name)
    }

    pub(crate) fn is_replicated(&self) -> bool {
        self.argument(arguments::QUEUE_TYPE).and_then(Value::as_str) == Some("quorum")
    }
}
