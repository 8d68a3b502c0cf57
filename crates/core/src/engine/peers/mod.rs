//! The clients' side of the engine: connections, their channels, and what is owed to them.

pub(crate) mod channel;
mod confirms;
pub(crate) mod connection;
pub(crate) mod deadlines;
mod outbox;
pub(crate) mod unacked;

use channel::{Address, Channel, Mode};
use connection::Connection;
use outbox::Outbox;
use slotmap::SlotMap;

use super::{
    ids::{ChannelId, ConnectionId},
    services::journal::Commit,
};
use crate::protocol::{Event, Notice, Reply};

pub(crate) type Channels = SlotMap<ChannelId, Channel>;

#[derive(Default)]
pub(crate) struct Peers {
    pub(crate) connections: SlotMap<ConnectionId, Connection>,
    pub(crate) channels: Channels,
    /// The connections whose drivers have something new to do.
    pub(crate) woken: Vec<ConnectionId>,
    /// The weight of all outboxes.
    pub(crate) outbox_bytes: usize,
    holding_replies: Vec<ConnectionId>,
    holding_confirms: Vec<ChannelId>,
}

impl Peers {
    /// Changes an outbox, and keeps `woken` and `outbox_bytes` true to it.
    #[inline]
    pub(crate) fn with_outbox(&mut self, id: ConnectionId, change: impl FnOnce(&mut Outbox)) {
        let Some(Connection { outbox, .. }) = self.connections.get_mut(id) else { return };
        let (had_events, old_weight) = (outbox.has_events(), outbox.weight());
        change(outbox);
        self.outbox_bytes = self.outbox_bytes + outbox.weight() - old_weight;
        if !had_events && outbox.has_events() {
            self.woken.push(id);
        }
    }

    #[inline]
    pub(crate) fn send(&mut self, to: Address, event: Event) {
        self.with_outbox(to.connection, |outbox| outbox.push(to.number, event));
    }

    pub(crate) fn reply(&mut self, to: Address, reply: Reply) {
        self.send(to, Event::Reply { channel: to.number, reply: Box::new(reply) });
    }

    pub(crate) fn notify(&mut self, to: Address, notice: Notice) {
        self.send(to, Event::Notice { channel: to.number, notice: Box::new(notice) });
    }

    /// Holds back a channel's later events until `commit` is synced.
    pub(crate) fn hold(&mut self, to: Address, commit: Commit) {
        let outbox = &mut self.connections[to.connection].outbox;
        if !outbox.is_holding() {
            self.holding_replies.push(to.connection);
        }
        outbox.hold(to.number, commit);
    }

    /// Sends the channel's confirms that are safe, and remembers it if others must wait.
    pub(crate) fn send_confirms(&mut self, id: ChannelId, synced: Commit) {
        while let Some(Channel { mode: Mode::Confirms(confirms), address, .. }) =
            self.channels.get_mut(id)
        {
            let address = *address;
            match confirms.pop(address.number, synced) {
                Some(confirm) => self.send(address, confirm),
                None if confirms.is_empty() => return,
                None => return self.holding_confirms.push(id),
            }
        }
    }

    /// Sends the replies and confirms that waited for `synced`.
    pub(crate) fn release(&mut self, synced: Commit) {
        for id in std::mem::take(&mut self.holding_replies) {
            self.with_outbox(id, |outbox| outbox.release(synced));
            if self.connections.get(id).is_some_and(|connection| connection.outbox.is_holding()) {
                self.holding_replies.push(id);
            }
        }
        for id in std::mem::take(&mut self.holding_confirms) {
            self.send_confirms(id, synced);
        }
    }
}
