//! Opening and closing channels and connections, and giving back what they hold.

use std::mem;

use super::{Result, requests::settling_method};
use crate::{
    delivery::{Requeue, WhileUnacked},
    engine::{
        Engine,
        ids::{ChannelId, ConnectionId},
        peers::{
            channel::{Address, Channel},
            unacked::Outstanding,
        },
        services::timers::Timer,
    },
    protocol::{Call, ConnectionEvent, Fault, MethodId, Notice, Reply, ReplyCode, Request},
};

fn as_call(request: &Request) -> Option<&Call> {
    if let Request::Call { call, .. } = request { Some(call) } else { None }
}

impl Engine {
    pub(super) fn request_while_unopened(
        &mut self,
        address: Address,
        request: &Request,
    ) -> Result<()> {
        // A client's other threads may ack or publish behind its close. RabbitMQ lets that pass.
        if self.just_closed == Some(address) && as_call(request).is_none() {
            return Ok(());
        }
        let method = match request {
            Request::Publish { .. } => MethodId::PUBLISH,
            Request::Settle { verdict, multiple, .. } => settling_method(verdict, *multiple),
            _ => as_call(request).map(Call::method).unwrap_or_default(),
        };
        if address.number == 0 || as_call(request) != Some(&Call::OpenChannel) {
            let explanation =
                format!("channel {} is not open: expected 'channel.open'", address.number);
            return Err(Fault::new(ReplyCode::CHANNEL_ERROR, explanation).during(method));
        }
        let limits = &self.config.limits;
        let connection = &mut self.peers.connections[address.connection];
        let own_limit = connection.session.channel_max.min(limits.channels_per_connection);
        if connection.channels.len() >= own_limit.into()
            || self.peers.channels.len() >= limits.channels
        {
            let explanation = format!(
                "the limit of {own_limit} channels on a connection, or {} in all, is reached",
                limits.channels
            );
            return Err(Fault::new(ReplyCode::NOT_ALLOWED, explanation).during(method));
        }
        let id = self.peers.channels.insert_with_key(|id| Channel::new(id, address));
        connection.channels.insert(address.number, Some(id));
        self.peers.reply(address, Reply::Done(method));
        Ok(())
    }

    /// A channel that the engine has closed hears only the end of the closing handshake.
    pub(super) fn request_while_closing(&mut self, address: Address, request: &Request) {
        match as_call(request) {
            Some(Call::CloseChannelOk) => {
                self.peers.connections[address.connection].channels.swap_remove(&address.number);
            }
            Some(close @ Call::CloseChannel) => {
                self.peers.reply(address, Reply::Done(close.method()))
            }
            _ => {}
        }
    }

    #[cold]
    pub(super) fn fail(&mut self, address: Address, fault: Fault) {
        let connection = &self.peers.connections[address.connection];
        let channel = connection.channels.get(&address.number).copied().flatten();
        let Some(channel) = channel.filter(|_| !fault.code.closes_connection()) else {
            return self.close_connection(address.connection, ConnectionEvent::Close(fault));
        };
        tracing::debug!(peer = %connection.session.peer, channel = address.number, %fault, "closing a channel");
        self.close_channel(channel);
        self.peers.connections[address.connection].channels.insert(address.number, None);
        self.peers.notify(address, Notice::Closed(fault));
    }

    pub(super) fn close_channel(&mut self, id: ChannelId) {
        self.peers.send_confirms(id, self.services.journal.synced);
        self.discard_transaction(id);
        self.cancel_all(id);
        let is_alone = |delivery: &Outstanding| {
            let holder = self.queues.get(delivery.queue).zip(delivery.consumer);
            holder.is_none_or(|(queue, consumer)| queue.consumers[consumer].state.unacked == 1)
        };
        let held = self.peers.channels[id].unacked.iter();
        let held: Vec<_> = held.map(|(tag, delivery)| (tag, is_alone(delivery))).collect();
        for (tag, alone) in held {
            self.conclude(id, tag, WhileUnacked::Requeued(Requeue::WorkerLost { alone }), None);
        }
        let mut channel = self.peers.channels.remove(id).expect("it is open");
        self.services.timers.disarm(Timer::Channel(id), &mut channel.timer);
        self.peers.connections[channel.address.connection]
            .channels
            .swap_remove(&channel.address.number);
    }

    pub(in crate::engine) fn close_connection(
        &mut self,
        id: ConnectionId,
        last_word: ConnectionEvent,
    ) {
        self.finish_postponed(id);
        let Some(connection) = self.peers.connections.get_mut(id).filter(|it| !it.closed) else {
            return;
        };
        connection.closed = true;
        let exclusive_queues = mem::take(&mut connection.exclusive_queues);
        for channel in mem::take(&mut connection.channels).into_values().flatten() {
            self.close_channel(channel);
        }
        for queue in exclusive_queues.into_keys() {
            self.remove_queue(queue);
        }
        self.peers.with_outbox(id, |outbox| {
            outbox.drop_held();
            outbox.push(0, last_word.into());
        });
        self.peers.woken.push(id);
    }

    /// Holds up a channel until the store has loaded what this call is waiting for.
    pub(super) fn postpone(&mut self, id: ChannelId, call: Call) {
        let channel = &mut self.peers.channels[id];
        channel.postponed.push(Request::call(channel.address.number, call));
        self.peers.connections[channel.address.connection].postponing += 1;
        self.awaiting_payloads.push(id);
    }

    /// Tries again those of a channel's postponed requests that are `wanted`.
    pub(super) fn replay(&mut self, id: ChannelId, wanted: impl Fn(&Request) -> bool) {
        let Some(channel) = self.peers.channels.get_mut(id).filter(|it| !it.postponed.is_empty())
        else {
            return;
        };
        let (connection, postponed) =
            (channel.address.connection, mem::take(&mut channel.postponed));
        self.peers.connections[connection].postponing -= 1;
        self.peers.woken.push(connection);
        for request in postponed.into_iter().filter(wanted) {
            self.request(connection, request);
        }
    }

    /// The publishes and acks behind a get still count, though nobody will read its answer.
    /// A commit that waits is lost with its connection, like one that never came.
    fn finish_postponed(&mut self, id: ConnectionId) {
        let Some(connection) = self.peers.connections.get(id).filter(|it| it.postponing > 0) else {
            return;
        };
        for channel in connection.channels.values().flatten().copied().collect::<Vec<_>>() {
            self.replay(channel, |request| !matches!(as_call(request), Some(Call::Get { .. })));
        }
    }
}
