//! One message, from choosing its options to its confirm.

use std::{
    borrow::Cow,
    fmt,
    future::poll_fn,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use fairlane_core::{Message, Properties, Value, protocol::arguments, runtime::within};
use futures::future::try_join;

use crate::{
    channel::Channel,
    confirmation::{Confirmation, Outcome},
    error::{Error, Result},
    job::Job,
    session::{Answer, ChannelId, Outgoing, Posted, Session},
    shared::{Connection, Shared},
    time::millis,
};

const PERSISTENT: u8 = 2;
/// The default properties, encoded: the flag of the delivery mode, and its value.
const DEFAULT_PROPERTIES: &[u8] = &[0x10, 0, PERSISTENT];
/// The same, with the content type before it.
const JSON_PROPERTIES: &[u8] = b"\x90\x00\x10application/json\x02";

/// Where a message is going, and what is known of the place.
#[derive(Debug)]
pub(crate) struct Address<'a> {
    pub(crate) exchange: &'a str,
    pub(crate) routing_key: Cow<'a, str>,
    pub(crate) key_header: Option<&'a str>,
    /// Whether the exchange honours `x-delay` on any broker that has it.
    pub(crate) delays: bool,
}

impl<'a> Address<'a> {
    #[inline]
    pub(crate) fn new(exchange: &'a str, routing_key: impl Into<Cow<'a, str>>) -> Self {
        Self { exchange, routing_key: routing_key.into(), key_header: None, delays: false }
    }
}

/// A message that is about to be published. Await it to send it and wait for the broker's confirm.
///
/// By default it is persistent, and fails with [`Error::Unroutable`] if no queue takes it. It
/// waits in the client while that is reconnecting, while the broker blocks publishers, and while
/// 4 MiB are unconfirmed. If it is dropped as it waits there, it is never sent.
#[must_use = "a message is not published until this is awaited"]
pub struct Publish<'a, B> {
    connection: &'a Arc<Connection>,
    address: Address<'a>,
    body: B,
    channel: Option<&'a Channel>,
    /// Where it goes if it names no channel.
    shared_channel: ChannelId,
    mandatory: bool,
    /// The properties, unless they have been changed.
    preset: &'static [u8],
    changed: Option<Box<Properties>>,
    /// A mistake in the options, which is reported when the message is sent.
    mistake: Option<Box<Error>>,
    outcome: Option<Outcome<&'a Shared>>,
}

#[cfg(feature = "json")]
impl<'a> Publish<'a, Vec<u8>> {
    /// Makes `payload`, as JSON, the body.
    pub(crate) fn json(mut self, payload: &(impl serde::Serialize + ?Sized)) -> Self {
        self.preset = JSON_PROPERTIES;
        match serde_json::to_vec(payload) {
            Ok(body) => Self { body, ..self },
            Err(error) => self.failing(Error::from(error)),
        }
    }
}

impl<'a, B: AsRef<[u8]>> Publish<'a, B> {
    #[inline]
    pub(crate) fn new(connection: &'a Arc<Connection>, address: Address<'a>, body: B) -> Self {
        Self {
            connection,
            address,
            body,
            channel: None,
            shared_channel: ChannelId::PUBLISH,
            mandatory: true,
            preset: DEFAULT_PROPERTIES,
            changed: None,
            mistake: None,
            outcome: None,
        }
    }

    /// Sets a header.
    pub fn header(self, name: &str, value: impl Into<Value>) -> Self {
        self.properties(|all| all.headers.get_or_insert_default().insert(name, value))
    }

    /// Sets the message's key, on a queue that was declared
    /// [`keyed_by`](crate::QueueBuilder::keyed_by) a header.
    pub fn key(self, key: impl Into<Value>) -> Self {
        match self.address.key_header {
            Some(header) => self.header(header, key),
            None => self.failing(Error::invalid(
                "`key` needs a queue declared with `keyed_by`; otherwise set its header by name",
            )),
        }
    }

    /// Higher goes first, on a queue that has [`priorities`](crate::QueueBuilder::priorities).
    pub fn priority(self, priority: u8) -> Self {
        self.properties(|all| all.priority = Some(priority))
    }

    /// Has the broker hold the message this long before any consumer gets it. RabbitMQ can only
    /// with a [delayed](crate::ExchangeBuilder::delayed) exchange.
    pub fn delay(self, delay: Duration) -> Self {
        self.header(arguments::DELAY, millis(delay))
    }

    /// Dead-letters the message if it has waited this long in its queue.
    pub fn ttl(self, ttl: Duration) -> Self {
        self.properties(|all| all.expiration = Some(millis(ttl).to_string()))
    }

    /// Sets any other property.
    ///
    /// ```
    /// # async fn example(jobs: fairlane_client::Queue) -> fairlane_client::Result<()> {
    /// jobs.publish("resize").properties(|p| p.message_id = Some("job-7".into())).await
    /// # }
    /// ```
    pub fn properties(mut self, change: impl FnOnce(&mut Properties)) -> Self {
        let preset = || Properties::decode(self.preset).expect("the presets are well formed");
        change(self.changed.get_or_insert_with(|| Box::new(preset())));
        self
    }

    /// Lets the message be lost when the broker restarts, which spares it the disk.
    #[inline]
    pub fn transient(mut self) -> Self {
        if self.changed.is_none() && self.preset != JSON_PROPERTIES {
            self.preset = Properties::NONE;
            return self;
        }
        self.properties(|all| all.delivery_mode = None)
    }

    /// Lets the message be discarded if no queue takes it.
    #[inline]
    pub fn allow_unroutable(self) -> Self {
        Self { mandatory: false, ..self }
    }

    /// Sends it on this channel, not on the one that the client's publishers share.
    pub fn on(self, channel: &'a Channel) -> Self {
        Self { channel: Some(channel), ..self }
    }

    /// Waits only until the message is on its way, so that more can follow before it is confirmed.
    /// Messages on one channel keep their order.
    pub async fn pipelined(self) -> Result<Confirmation> {
        let posted = poll_fn(|cx| {
            self.connection.runtime.assist(cx);
            Poll::Ready(self.post())
        })
        .await?;
        let confirmation = Confirmation(Outcome::new(self.connection.0.clone(), posted));
        if posted.had_to_wait() {
            let connection = self.connection;
            poll_fn(|cx| connection.poll(cx, |s, waker| s.poll_sent(posted, waker))).await?;
        }
        Ok(confirmation)
    }

    /// Waits only until the message is on its way, and never learns whether it arrived. It keeps
    /// its order among confirmed ones.
    pub async fn unconfirmed(self) -> Result<()> {
        let unwatched = Self { shared_channel: ChannelId::UNCONFIRMED, mandatory: false, ..self };
        unwatched.pipelined().await.map(drop)
    }

    /// Sends the message as a request, and waits up to `timeout` for the
    /// [reply](crate::Client::reply). It uses direct reply-to, so it needs no queue.
    pub async fn request(self, timeout: Duration) -> Result<Job> {
        let connection = self.connection;
        let addressed = |all: &Properties| all.reply_to.is_some() || all.correlation_id.is_some();
        if self.channel.is_some() || self.changed.as_deref().is_some_and(addressed) {
            return Err(Error::invalid(
                "a request chooses its own channel, `reply_to` and `correlation_id`",
            ));
        }
        let (ticket, correlation_id) = connection.with(Session::expect_response)?;
        let response = connection.answer(ChannelId::REQUESTS, ticket);
        let request = self.properties(|all| {
            all.reply_to = Some(arguments::REPLY_TO_QUEUE.into());
            all.correlation_id = Some(correlation_id);
        });
        let outgoing = request.outgoing()?;
        let posted = connection.with(|session| session.publish(ChannelId::REQUESTS, outgoing))?;
        let mut confirm = Outcome::<&Shared>::new(connection, posted);
        let both = try_join(poll_fn(|cx| confirm.poll(cx)), response);
        match within(&*connection.runtime, timeout, both).await.transpose()? {
            Some(((), Answer::Response(message))) => Ok(Job { message, redelivered: false }),
            _ => Err(Error::TimedOut("a reply")),
        }
    }

    pub(crate) fn failing(self, mistake: Error) -> Self {
        Self { mistake: Some(Box::new(mistake)), ..self }
    }

    /// The message, for a transaction on `channel`.
    pub(crate) fn stage(self, channel: &Channel) -> Result<Outgoing> {
        channel.lease.check_owner(self.connection)?;
        match self.channel {
            Some(other) if !Arc::ptr_eq(&other.lease, &channel.lease) => {
                Err(Error::invalid("a transaction publishes on its own channel"))
            }
            _ => self.outgoing(),
        }
    }

    #[inline]
    pub(crate) fn outgoing(&self) -> Result<Outgoing> {
        if let Some(mistake) = &self.mistake {
            return Err(*mistake.clone());
        }
        let Address { exchange, routing_key, delays, .. } = &self.address;
        let (mut properties, mut delayed) = (Cow::Borrowed(self.preset), false);
        if let Some(changed) = &self.changed {
            let mut encoded = Vec::with_capacity(128);
            changed.encode(&mut encoded)?;
            properties = encoded.into();
            let delay = changed.headers.as_ref().and_then(|all| all.get(arguments::DELAY));
            delayed = delay.is_some() && !delays;
        }
        let message = Message::new(exchange, &**routing_key, &properties, self.body.as_ref())?;
        Ok(Outgoing { message, mandatory: self.mandatory, delayed })
    }

    #[inline]
    fn post(&self) -> Result<Posted> {
        let id = match self.channel {
            None => self.shared_channel,
            Some(Channel { transactional: true, .. }) => {
                return Err(Error::invalid("a transactional channel publishes in transactions"));
            }
            Some(Channel { lease, .. }) => lease.check_owner(self.connection).map(|()| lease.id)?,
        };
        let outgoing = self.outgoing()?;
        self.connection.with(|session| session.publish(id, outgoing))
    }
}

impl<B: AsRef<[u8]>> Future for Publish<'_, B> {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let this = &mut *self;
        match &mut this.outcome {
            Some(outcome) => outcome.poll(cx),
            None => {
                let outcome = Outcome::<&Shared>::new(this.connection, this.post()?);
                this.outcome.insert(outcome).poll(cx)
            }
        }
    }
}

/// The body is only ever read.
impl<B> Unpin for Publish<'_, B> {}

impl<B> fmt::Debug for Publish<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Publish").field("address", &self.address).finish_non_exhaustive()
    }
}
