//! Consumers: streams of deliveries.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use fairlane_core::{
    Name, Value,
    protocol::{Call, Consume, Terms, arguments},
};
use futures::Stream;

use crate::{
    channel::Channel,
    delivery::{Delivery, Duty},
    error::{Error, Result},
    session::{InboxId, Mode},
    shared::{Connection, Lease},
};

const DEFAULT_PREFETCH: u16 = 100;
/// The least that is asked for when the broker adapts the window, which it keeps below this.
const ADAPTIVE_PREFETCH: u16 = 1000;

/// A [`Consumer`] that is yet to be started.
#[derive(Clone, Debug)]
#[must_use = "a consumer does nothing until it is started"]
pub struct ConsumerBuilder {
    connection: Arc<Connection>,
    consume: Consume,
    replicated: bool,
    prefetch: Option<u16>,
    concurrency: Option<u16>,
    channel: Option<Arc<Lease>>,
}

impl ConsumerBuilder {
    pub(crate) fn new(connection: Arc<Connection>, queue: Name, replicated: bool) -> Self {
        let consume = Consume { queue, ..Consume::default() };
        Self { connection, consume, replicated, prefetch: None, concurrency: None, channel: None }
    }

    /// The most deliveries that it may hold unsettled, started or not. The default is 100, and 0
    /// means no limit, to its memory either.
    pub fn prefetch(self, limit: u16) -> Self {
        Self { prefetch: Some(limit), ..self }
    }

    /// How many jobs the application runs at once, in place of choosing a prefetch.
    ///
    /// Fairlane then sends just enough to keep it busy, and takes back unstarted jobs when
    /// another worker is idle. On RabbitMQ the prefetch defaults to twice this.
    pub fn concurrency(self, jobs: u16) -> Self {
        Self { concurrency: Some(jobs), ..self }
    }

    /// Consumers of a higher priority are served for as long as they have room. The default is 0.
    pub fn priority(self, priority: i32) -> Self {
        self.argument(arguments::CONSUMER_PRIORITY, priority)
    }

    /// Fails to start if the queue has another consumer, and keeps others out.
    pub fn exclusive(mut self) -> Self {
        self.consume.exclusive = true;
        self
    }

    /// Has the broker forget each message as it sends it. That is fast, but nothing limits the
    /// consumer's buffer, and what it holds is lost with it.
    pub fn auto_ack(mut self) -> Self {
        self.consume.auto_ack = true;
        self
    }

    /// Runs it on this channel, not on one of its own.
    pub fn on(self, channel: &Channel) -> Self {
        Self { channel: Some(channel.lease.clone()), ..self }
    }

    /// Sets an argument that has no method here.
    pub fn argument(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.consume.arguments.insert(name, value);
        self
    }

    /// Subscribes to the queue.
    pub async fn start(mut self) -> Result<Consumer> {
        self.check()?;
        let prefetch = self.negotiate();
        let Self { connection, consume, channel, .. } = self;
        let lease = channel.unwrap_or_else(|| Lease::new(&connection, Mode::Plain, 0));
        let auto_ack = consume.auto_ack;
        let (inbox, tag) = connection.with(|s| s.subscribe(lease.id, consume, prefetch))?;
        let consumer = Consumer { lease, inbox, tag, auto_ack };
        poll_fn(|cx| connection.poll(cx, |session, waker| session.poll_started(inbox, waker)))
            .await?;
        Ok(consumer)
    }

    fn check(&self) -> Result<()> {
        let limited = self.prefetch.is_some_and(|limit| limit > 0) || self.concurrency.is_some();
        if self.consume.auto_ack && limited {
            return Err(Error::invalid("prefetch and concurrency have no effect with auto-ack"));
        }
        if self.concurrency == Some(0) {
            return Err(Error::invalid("concurrency must be at least 1"));
        }
        if self.consume.exclusive && self.replicated {
            return Err(Error::invalid(
                "a replicated queue has no exclusive consumers; use `single_active_consumer`",
            ));
        }
        self.channel.as_ref().map_or(Ok(()), |lease| lease.check_owner(&self.connection))
    }

    /// Adds the arguments that this broker understands, and chooses the prefetch.
    fn negotiate(&mut self) -> u16 {
        if self.consume.auto_ack {
            return 0;
        }
        let fairlane = self.connection.with(|session| session.support().extensions);
        if fairlane {
            self.consume.arguments.insert(arguments::REPORTS_STARTS, true);
        }
        let default = match self.concurrency {
            Some(jobs) if fairlane => {
                self.consume.arguments.insert(arguments::CONCURRENCY, i32::from(jobs));
                jobs.saturating_mul(4).max(ADAPTIVE_PREFETCH)
            }
            Some(jobs) => jobs.saturating_mul(2),
            None => DEFAULT_PREFETCH,
        };
        self.prefetch.unwrap_or(default)
    }
}

/// A [`Stream`] of a queue's deliveries, which carries on across reconnects.
///
/// It ends when it is cancelled or the client is closed. If the broker ends it, or the client
/// stops for good, its last item is the reason. Dropping it cancels it: what it has buffered goes
/// back, and what it has handed out can still be settled.
#[derive(Debug)]
#[must_use = "a consumer that is dropped is cancelled"]
pub struct Consumer {
    lease: Arc<Lease>,
    inbox: InboxId,
    tag: Name,
    auto_ack: bool,
}

impl Consumer {
    /// What the queue does with this consumer's deliveries. RabbitMQ does not say.
    pub fn terms(&self) -> Option<Terms> {
        self.lease.connection.with(|session| session.terms(self.inbox))
    }

    /// Stops the consumer and gives back what it has buffered; with auto-ack, the stream still
    /// yields that.
    ///
    /// When this returns, the broker has all that was settled before it was called, unless the
    /// connection was lost. It may be called again for that purpose.
    pub async fn cancel(&mut self) {
        let Lease { connection, id } = &*self.lease;
        if self.auto_ack && connection.with(|session| session.is_subscribed(*id, &self.tag)) {
            // What is on its way must still find the consumer. After an error, nothing is.
            let _ = connection.ask(*id, Call::Cancel(self.tag.clone())).await;
        }
        let barrier = connection.with(|session| {
            session.unsubscribe(*id, self.inbox, &self.tag);
            session.barrier(*id)
        });
        // A barrier is always answered with success.
        let _ = connection.answer(*id, barrier).await;
    }
}

impl Stream for Consumer {
    type Item = Result<Delivery>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Lease { connection, id } = &*self.lease;
        let next =
            connection.poll(cx, |session, waker| session.poll_parcel(*id, self.inbox, waker));
        Poll::Ready(match ready!(next) {
            Some((receipt, parcel, backs_off)) => {
                let duty = if self.auto_ack { Duty::AutoAcked } else { Duty::Settle { backs_off } };
                Some(Ok(Delivery::new(self.lease.clone(), receipt, parcel, duty)))
            }
            None => connection.with(|session| session.take_error(self.inbox)).map(Err),
        })
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.lease.connection.with(|session| {
            session.unsubscribe(self.lease.id, self.inbox, &self.tag);
            session.remove_inbox(self.inbox);
        });
    }
}
