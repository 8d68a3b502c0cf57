//! Channels that the application holds itself.

use std::sync::Arc;

use fairlane_core::protocol::Call;

use crate::{
    error::Result,
    session::Mode,
    shared::{Connection, Lease},
};

/// A [`Channel`] that is yet to be opened.
#[derive(Clone, Debug)]
#[must_use = "a channel does nothing until it is opened"]
pub struct ChannelBuilder {
    connection: Arc<Connection>,
    global_prefetch: u16,
    mode: Mode,
}

impl ChannelBuilder {
    pub(crate) fn new(connection: Arc<Connection>) -> Self {
        Self { connection, global_prefetch: 0, mode: Mode::Confirms }
    }

    /// The most deliveries that all its consumers may hold together. Each is still held to its
    /// own prefetch, which must be the same for all of them.
    pub fn global_prefetch(self, limit: u16) -> Self {
        Self { global_prefetch: limit, ..self }
    }

    /// Makes it a channel for [`Transaction`](crate::Transaction)s, the only way that it will
    /// publish.
    pub fn transactional(self) -> Self {
        Self { mode: Mode::Transactions, ..self }
    }

    /// Opens the channel.
    pub async fn open(self) -> Result<Channel> {
        if self.global_prefetch > 0 {
            self.connection.with(|session| session.support().check_global_prefetch())?;
        }
        let lease = Lease::new(&self.connection, self.mode, self.global_prefetch);
        self.connection.ask(lease.id, Call::Flow { active: true }).await?;
        Ok(Channel { lease, transactional: self.mode == Mode::Transactions })
    }
}

/// An AMQP channel. The client opens those that it needs by itself; take one to let consumers
/// share a prefetch, to run transactions, or to keep one publisher's errors from the others.
///
/// An error on a channel ends its consumers and whatever it has pending. It opens again when it
/// is next used, and closes when it and all that uses it have been dropped.
#[derive(Clone, Debug)]
pub struct Channel {
    pub(crate) lease: Arc<Lease>,
    pub(crate) transactional: bool,
}
