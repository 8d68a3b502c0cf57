//! The client: a connection, and the way to everything else.

use std::sync::Arc;

use fairlane_core::{Runtime, runtime::assisted};
use futures::StreamExt;

use crate::{
    channel::ChannelBuilder,
    declare::QueueBuilder,
    dial::Dialer,
    driver::Driver,
    error::{Error, Result},
    exchange::ExchangeBuilder,
    job::Job,
    options::{Endpoint, Options},
    publish::{Address, Publish},
    session::Session,
    shared::{Connection, Shared},
    status::Status,
    watch::Watch,
};

/// A connection to a broker, which is made again if it breaks.
///
/// Clones share it. It closes in the background once they, and all queues, consumers and
/// deliveries that came from them, have been dropped. A program that is about to exit should
/// [`close`](Self::close) it, so that its last acks are sent.
#[derive(Clone, Debug)]
pub struct Client {
    connection: Arc<Connection>,
}

/// Logs in at the first of `endpoints` that answers, and spawns a task on `runtime` to keep
/// the connection. When that breaks, the endpoints are tried in turn.
///
/// Fails at once if none answers, or one refuses the login.
pub async fn connect(
    endpoints: impl IntoIterator<Item = Endpoint>,
    runtime: Arc<dyn Runtime>,
    options: Options,
) -> Result<Client> {
    let mut dialer = Dialer::new(endpoints, options);
    let link = assisted(&*runtime, dialer.dial(&*runtime)).await?;
    let shared = Arc::new(Shared::new(runtime));
    shared.with(|session| session.connected(link.greeting));
    shared.runtime.spawn(Box::pin(Driver::new(shared.clone(), dialer).run(link)));
    Ok(Client { connection: Arc::new(Connection(shared)) })
}

impl Client {
    /// Prepares to declare or find the queue of this name.
    pub fn queue(&self, name: impl Into<String>) -> QueueBuilder {
        QueueBuilder::new(self.connection.clone(), Some(name.into()))
    }

    /// Prepares to declare a queue that the broker names, and that ends with this connection.
    /// After a reconnect a new one takes its place, with the same bindings and consumers.
    pub fn temporary_queue(&self) -> QueueBuilder {
        QueueBuilder::new(self.connection.clone(), None).exclusive()
    }

    /// Prepares to declare or find the exchange of this name.
    pub fn exchange(&self, name: impl Into<String>) -> ExchangeBuilder {
        ExchangeBuilder::new(self.connection.clone(), name.into())
    }

    /// Prepares to open a channel, which few programs need to.
    pub fn channel(&self) -> ChannelBuilder {
        ChannelBuilder::new(self.connection.clone())
    }

    /// Answers a [request](Publish::request), or any message that has a `reply-to` address. If the
    /// requester has gone, the reply is discarded.
    pub fn reply<B: AsRef<[u8]>>(&self, request: &Job, body: B) -> Publish<'_, B> {
        self.reply_with(request, |address| Publish::new(&self.connection, address, body))
    }

    /// Like [`reply`](Self::reply), with `payload` as JSON.
    #[cfg(feature = "json")]
    pub fn reply_json(
        &self,
        request: &Job,
        payload: &(impl serde::Serialize + ?Sized),
    ) -> Publish<'_, Vec<u8>> {
        self.reply_with(request, |to| Publish::new(&self.connection, to, Vec::new()).json(payload))
    }

    fn reply_with<'a, B: AsRef<[u8]>>(
        &self,
        request: &Job,
        draft: impl FnOnce(Address<'a>) -> Publish<'a, B>,
    ) -> Publish<'a, B> {
        let request = request.properties();
        let Some(reply_to) = request.reply_to else {
            let mistake = Error::invalid("the message has no `reply-to` address");
            return draft(Address::new("", "")).failing(mistake);
        };
        draft(Address::new("", reply_to))
            .allow_unroutable()
            .properties(|all| all.correlation_id = request.correlation_id)
    }

    /// The state of the connection.
    pub fn status(&self) -> Status {
        self.connection.with(|session| session.status())
    }

    /// The state of the connection, now and as it changes.
    pub fn watch(&self) -> Watch {
        Watch::new(&self.connection.0)
    }

    /// Closes the connection, for all its handles. Consumers end and give back what they have
    /// buffered, and what has been published or settled reaches the broker first.
    ///
    /// Fails if the connection broke before that was done, or the client had already stopped
    /// with an error.
    pub async fn close(&self) -> Result<()> {
        let mut changes = self.watch();
        self.connection.with(Session::begin_closing);
        loop {
            match changes.next().await {
                Some(Status::Closed(Error::Closed)) | None => return Ok(()),
                Some(Status::Closed(error)) => return Err(error),
                Some(_) => {}
            }
        }
    }
}
