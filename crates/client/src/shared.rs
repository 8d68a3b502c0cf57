//! The session behind its lock, and the handles that keep a connection and its channels open.

#[cfg(not(test))]
use std::sync::Mutex;
use std::{
    fmt,
    future::poll_fn,
    ops::Deref,
    sync::{Arc, PoisonError},
    task::{Context, Poll, Waker},
};

use fairlane_core::{
    Runtime,
    protocol::{Call, Reply},
};
// This crate's unit tests are all loom models.
#[cfg(test)]
use loom::sync::Mutex;

use crate::{
    error::{Error, Result},
    session::{Answer, ChannelId, Mode, Session, Ticket},
};

/// What the driver and the application's handles have in common.
pub(crate) struct Shared {
    session: Mutex<Session>,
    pub(crate) runtime: Arc<dyn Runtime>,
}

impl Shared {
    pub(crate) fn new(runtime: Arc<dyn Runtime>) -> Self {
        Self { session: Mutex::new(Session::new()), runtime }
    }

    /// Changes the session, and then wakes whoever that concerns.
    #[inline]
    pub(crate) fn with<T>(&self, change: impl FnOnce(&mut Session) -> T) -> T {
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let output = change(&mut session);
        let wakeups = session.take_wakeups();
        drop(session);
        if let Some(wakeups) = wakeups {
            wakeups.run();
        }
        output
    }

    /// Looks for something that the application awaits.
    #[inline]
    pub(crate) fn poll<T>(
        &self,
        cx: &mut Context<'_>,
        look: impl FnOnce(&mut Session, &Waker) -> Poll<T>,
    ) -> Poll<T> {
        self.runtime.assist(cx);
        self.with(|session| look(session, cx.waker()))
    }

    pub(crate) async fn ask(&self, channel: ChannelId, call: Call) -> Result<Answer> {
        let ticket = self.with(|session| session.call(channel, call))?;
        self.answer(channel, ticket).await
    }

    /// Makes a call that needs no channel of its own.
    pub(crate) async fn call(&self, call: Call) -> Result<Reply> {
        match self.ask(ChannelId::CONTROL, call).await? {
            Answer::Reply(reply) => Ok(reply),
            _ => Err(Error::unexpected("reply")),
        }
    }

    /// Waits for a ticket, and gives it up if the future is dropped, even unpolled.
    pub(crate) fn answer(
        &self,
        channel: ChannelId,
        ticket: Ticket,
    ) -> impl Future<Output = Result<Answer>> {
        let mut awaited = Awaited { shared: self, channel, ticket: Some(ticket) };
        poll_fn(move |cx| awaited.poll(cx))
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").finish_non_exhaustive()
    }
}

struct Awaited<'a> {
    shared: &'a Shared,
    channel: ChannelId,
    ticket: Option<Ticket>,
}

impl Awaited<'_> {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<Answer>> {
        let ticket = self.ticket.expect("a finished future is not polled again");
        let answer = self.shared.poll(cx, |session, waker| session.poll_answer(ticket, waker));
        self.ticket = self.ticket.filter(|_| answer.is_pending());
        answer
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            self.shared.with(|session| session.abandon_answer(self.channel, ticket));
        }
    }
}

/// Keeps the connection open. It closes in good order when the last handle to this is dropped.
#[derive(Debug)]
pub(crate) struct Connection(pub(crate) Arc<Shared>);

impl Deref for Connection {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.with(Session::begin_closing);
    }
}

/// Keeps a channel, and its connection, open.
#[derive(Debug)]
pub(crate) struct Lease {
    pub(crate) connection: Arc<Connection>,
    pub(crate) id: ChannelId,
}

impl Lease {
    pub(crate) fn new(connection: &Arc<Connection>, mode: Mode, global_prefetch: u16) -> Arc<Self> {
        let id = connection.with(|session| session.add_channel(mode, global_prefetch));
        Arc::new(Self { connection: connection.clone(), id })
    }

    /// Fails unless the channel belongs to `connection`.
    pub(crate) fn check_owner(&self, connection: &Arc<Connection>) -> Result<()> {
        match Arc::ptr_eq(&self.connection, connection) {
            true => Ok(()),
            false => Err(Error::invalid("the channel belongs to another client")),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.connection.with(|session| session.retire(self.id));
    }
}
