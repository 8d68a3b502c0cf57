//! Requests on a channel that are answered, and their answers.

use serde::{Deserialize, Serialize};

use super::{DeliveryTag, fault::MethodId};
use crate::{Message, Name, Table};

/// A request on a channel. Its answer is [`Reply::Done`] unless another is named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Call {
    /// Opens the channel.
    OpenChannel,
    /// Closes the channel. What it holds unacked is requeued.
    CloseChannel,
    /// Answers [`Notice::Closed`](super::Notice::Closed), and gets no reply.
    CloseChannelOk,
    /// `channel.flow`, which can only be turned on.
    Flow {
        /// Whether deliveries should flow.
        active: bool,
    },
    /// `access.request`, which does nothing.
    RequestAccess,
    /// Creates an exchange, or checks that an equivalent one exists.
    DeclareExchange(ExchangeDeclaration),
    /// Checks that an exchange exists (a passive declare).
    CheckExchange(Name),
    /// Deletes an exchange and its bindings.
    DeleteExchange {
        /// The exchange.
        name: Name,
        /// Whether to refuse if anything is bound to it.
        if_unused: bool,
    },
    /// Creates a queue, or checks that an equivalent one exists. Answered by [`Reply::Queue`].
    DeclareQueue(QueueDeclaration),
    /// Checks that a queue exists (a passive declare). Answered by [`Reply::Queue`].
    CheckQueue(Name),
    /// Discards a queue's ready and delayed messages. Answered by [`Reply::Purged`].
    PurgeQueue(Name),
    /// Deletes a queue. Answered by [`Reply::Deleted`].
    DeleteQueue {
        /// The queue.
        name: Name,
        /// Whether to refuse if it has consumers.
        if_unused: bool,
        /// Whether to refuse if it has ready messages.
        if_empty: bool,
    },
    /// Adds a binding.
    Bind(Binding),
    /// Removes a binding.
    Unbind(Binding),
    /// Sets a prefetch limit; 0 means none.
    Qos {
        /// The most deliveries that may be unacked.
        prefetch: u16,
        /// Whether the channel's consumers share the limit. If not, it is for each consumer that
        /// starts later, and it erases the shared limit.
        global: bool,
    },
    /// Starts a consumer. Answered by [`Reply::Consuming`].
    Consume(Consume),
    /// Stops the consumer with this tag. Answered by [`Reply::Cancelled`].
    Cancel(Name),
    /// Takes one message. Answered by [`Reply::Got`] or [`Reply::Empty`].
    Get {
        /// The queue.
        queue: Name,
        /// Whether the message counts as acked once it is sent.
        auto_ack: bool,
    },
    /// Requeues all that the channel holds unacked. Without a reply, it is `basic.recover-async`.
    Recover,
    /// Turns on publisher confirms.
    SelectConfirms,
    /// Turns on transactions.
    SelectTransactions,
    /// Carries out the publishes and settlements of the transaction.
    Commit,
    /// Forgets the publishes and settlements of the transaction.
    Rollback,
}

impl Call {
    /// The AMQP method that carries this call.
    pub fn method(&self) -> MethodId {
        let to_queue = |binding: &Binding| matches!(binding.destination, Destination::Queue(_));
        let (class, method) = match self {
            Self::OpenChannel => (20, 10),
            Self::Flow { .. } => (20, 20),
            Self::CloseChannel => (20, 40),
            Self::CloseChannelOk => (20, 41),
            Self::RequestAccess => (30, 10),
            Self::DeclareExchange(_) | Self::CheckExchange(_) => (40, 10),
            Self::DeleteExchange { .. } => (40, 20),
            Self::Bind(binding) if !to_queue(binding) => (40, 30),
            Self::Unbind(binding) if !to_queue(binding) => (40, 40),
            Self::DeclareQueue(_) | Self::CheckQueue(_) => (50, 10),
            Self::Bind(_) => (50, 20),
            Self::PurgeQueue(_) => (50, 30),
            Self::DeleteQueue { .. } => (50, 40),
            Self::Unbind(_) => (50, 50),
            Self::Qos { .. } => (60, 10),
            Self::Consume(_) => (60, 20),
            Self::Cancel(_) => (60, 30),
            Self::Get { .. } => (60, 70),
            Self::Recover => (60, 110),
            Self::SelectConfirms => (85, 10),
            Self::SelectTransactions => (90, 10),
            Self::Commit => (90, 20),
            Self::Rollback => (90, 30),
        };
        MethodId { class, method }
    }
}

/// What a queue is declared as.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueDeclaration {
    /// Its name; empty asks the broker for one.
    pub name: Name,
    /// Whether it survives a restart.
    pub durable: bool,
    /// Whether it belongs to this connection alone, and ends with it.
    pub exclusive: bool,
    /// Whether it is deleted when its last consumer leaves.
    pub auto_delete: bool,
    /// Its [arguments](super::arguments).
    pub arguments: Table,
}

/// What an exchange is declared as.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExchangeDeclaration {
    /// Its name.
    pub name: Name,
    /// `direct`, `fanout`, `topic`, `headers` or `x-delayed-message`.
    pub kind: Name,
    /// Whether it survives a restart.
    pub durable: bool,
    /// Whether it is deleted when the last binding from it is.
    pub auto_delete: bool,
    /// Whether only other exchanges may send it messages.
    pub internal: bool,
    /// Its [arguments](super::arguments).
    pub arguments: Table,
}

/// A route from an exchange.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    /// The exchange that messages come from.
    pub source: Name,
    /// Where they go.
    pub destination: Destination,
    /// The routing key or pattern that they must match.
    pub key: Name,
    /// The headers that they must match, for a headers exchange.
    pub arguments: Table,
}

/// The far end of a [`Binding`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Destination {
    /// A queue.
    Queue(Name),
    /// Another exchange.
    Exchange(Name),
}

/// What a consumer asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Consume {
    /// The queue.
    pub queue: Name,
    /// The consumer's name on its channel; empty asks the broker for one.
    pub tag: Name,
    /// Whether deliveries count as acked once they are sent.
    pub auto_ack: bool,
    /// Whether it must be the queue's only consumer.
    pub exclusive: bool,
    /// Its [arguments](super::arguments).
    pub arguments: Table,
}

/// The answer to a [`Call`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// The call with this [method](Call::method) has been carried out.
    Done(MethodId),
    /// The queue exists.
    Queue {
        /// Its name.
        name: Name,
        /// How many messages are ready.
        messages: u32,
        /// How many consumers it has.
        consumers: u32,
    },
    /// This many messages were purged.
    Purged(u32),
    /// The queue is gone, with this many messages.
    Deleted(u32),
    /// The consumer has started, with this tag.
    Consuming(Name),
    /// The consumer with this tag has stopped.
    Cancelled(Name),
    /// The message that was asked for.
    Got {
        /// What to settle it by.
        tag: DeliveryTag,
        /// Whether it may have been delivered before.
        redelivered: bool,
        /// How many more are ready.
        remaining: u32,
        /// The message.
        message: Message,
    },
    /// The queue has no message ready.
    Empty,
}
