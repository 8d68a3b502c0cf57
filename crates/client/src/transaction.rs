//! Publishes and settlements that happen together or not at all.

use std::{fmt, sync::Arc};

use fairlane_core::protocol::Verdict;
use futures::StreamExt;

use crate::{
    channel::Channel,
    delivery::Delivery,
    error::{Error, Result},
    publish::Publish,
    session::Outgoing,
    shared::Lease,
    watch::Watch,
};

/// Publishes and settlements that the broker carries out together.
///
/// Nothing is sent before [`commit`](Self::commit). Dropping it rolls it back: its messages are
/// not published, and its deliveries are requeued.
///
/// ```
/// # use fairlane_client::{Client, Queue, Result};
/// # use futures::TryStreamExt;
/// # async fn example(client: Client, orders: Queue, invoices: Queue) -> Result<()> {
/// let channel = client.channel().transactional().open().await?;
/// let mut consumer = orders.consumer().on(&channel).start().await?;
/// while let Some(order) = consumer.try_next().await? {
///     channel.transaction().publish(invoices.publish(order.body())).ack(order).commit().await?;
/// }
/// # Ok(()) }
/// ```
#[must_use = "a transaction that is dropped is rolled back"]
pub struct Transaction {
    channel: Channel,
    publishes: Vec<Result<Outgoing>>,
    settlements: Vec<(Delivery, Verdict)>,
}

impl Channel {
    /// Begins a transaction. The channel must be
    /// [`transactional`](crate::ChannelBuilder::transactional).
    pub fn transaction(&self) -> Transaction {
        Transaction { channel: self.clone(), publishes: Vec::new(), settlements: Vec::new() }
    }
}

impl Transaction {
    /// Adds a publish.
    pub fn publish(mut self, publish: Publish<'_, impl AsRef<[u8]>>) -> Self {
        self.publishes.push(publish.stage(&self.channel));
        self
    }

    /// Adds the ack of a delivery, whose consumer must be on this channel.
    pub fn ack(self, delivery: Delivery) -> Self {
        self.settle(delivery, Verdict::Ack)
    }

    /// Adds the rejection of a delivery, whose consumer must be on this channel.
    pub fn reject(self, delivery: Delivery) -> Self {
        self.settle(delivery, Verdict::Reject)
    }

    fn settle(mut self, delivery: Delivery, verdict: Verdict) -> Self {
        self.settlements.push((delivery, verdict));
        self
    }

    /// Sends it all, and waits until the broker has carried it out.
    ///
    /// AMQP does not undo a transaction for a message that no queue takes: after
    /// [`Error::Unroutable`], the rest has been committed.
    pub async fn commit(mut self) -> Result<()> {
        self.check()?;
        let Lease { connection, id } = &*self.channel.lease;
        let publishes = self.publishes.into_iter().collect::<Result<Vec<_>>>()?;
        let verdicts: Vec<_> =
            self.settlements.iter().map(|(it, verdict)| (it.receipt, verdict.clone())).collect();
        let mut changes = Watch::new(&connection.0);
        let ticket = loop {
            changes.next().await;
            if let Some(ticket) = connection.with(|s| s.commit(*id, &publishes, &verdicts))? {
                break ticket;
            }
        };
        self.settlements.iter_mut().for_each(|(delivery, _)| delivery.disarm());
        connection.answer(*id, ticket).await.map(drop)
    }

    fn check(&self) -> Result<()> {
        if !self.channel.transactional {
            return Err(Error::invalid("open the channel with `transactional` to commit on it"));
        }
        self.settlements.iter().try_for_each(|(delivery, _)| {
            match Arc::ptr_eq(&delivery.lease, &self.channel.lease) {
                true => delivery.check_unsettled(),
                false => Err(Error::invalid("start the consumer `on` the transaction's channel")),
            }
        })
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction")
            .field("publishes", &self.publishes.len())
            .field("settlements", &self.settlements.len())
            .finish_non_exhaustive()
    }
}
