//! From a request to the operation that it asks for.

use super::Result;
use crate::{
    engine::{
        Engine,
        ids::{ChannelId, ConnectionId},
        peers::channel::Address,
    },
    protocol::{
        Call, ChannelNumber, ConnectionEvent, ConnectionRequest, Fault, MethodId, Notice, Reply,
        ReplyCode, Request, Verdict,
    },
};

impl Engine {
    #[inline(always)]
    pub(in crate::engine) fn request(&mut self, connection: ConnectionId, request: Request) {
        let Some((channel, address)) = self.ready_channel(connection, &request) else {
            return self.request_without_channel(connection, request);
        };
        let done = match request {
            Request::Publish { mandatory, message, .. } => self
                .publish(channel, message, mandatory)
                .map_err(|fault| fault.during(MethodId::PUBLISH)),
            Request::Settle { tag, multiple, ref verdict, .. } => self
                .settle(channel, tag, multiple, verdict)
                .map_err(|fault| fault.during(settling_method(verdict, multiple))),
            Request::Extend { tag, by, .. } => return self.extend(channel, tag, by),
            Request::Call { no_wait, call, .. } => {
                let method = call.method();
                self.call(channel, *call, no_wait).map_err(|fault| fault.during(method))
            }
            Request::Refused { fault, .. } => Err(*fault),
            Request::Connection(_) => Ok(()),
        };
        if let Err(fault) = done {
            self.fail(address, fault);
        }
    }

    /// The request's channel, if that is open and has nothing postponed.
    #[inline(always)]
    fn ready_channel(
        &self,
        connection: ConnectionId,
        request: &Request,
    ) -> Option<(ChannelId, Address)> {
        let number = channel_number(request).ok()?;
        let id = (*self.peers.connections.get(connection)?.channels.get(&number)?)?;
        self.peers.channels[id].postponed.is_empty().then_some((id, Address { connection, number }))
    }

    #[cold]
    fn request_without_channel(&mut self, connection: ConnectionId, request: Request) {
        let Some(state) = self.peers.connections.get(connection).filter(|it| !it.closed) else {
            return;
        };
        let address = match channel_number(&request) {
            Ok(number) => Address { connection, number },
            Err(request) => return self.connection_request(connection, request),
        };
        match state.channels.get(&address.number) {
            Some(&Some(channel)) => self.peers.channels[channel].postponed.push(request),
            Some(None) => self.request_while_closing(address, &request),
            None => {
                if let Err(fault) = self.request_while_unopened(address, &request) {
                    self.fail(address, fault);
                }
            }
        }
    }

    fn connection_request(&mut self, connection: ConnectionId, request: &ConnectionRequest) {
        let last_word = match request {
            ConnectionRequest::Close(_) => ConnectionEvent::CloseOk,
            _ => ConnectionEvent::Close(Fault::new(
                ReplyCode::COMMAND_INVALID,
                "the connection is open",
            )),
        };
        self.close_connection(connection, last_word);
    }

    #[inline(never)]
    fn call(&mut self, channel: ChannelId, call: Call, no_wait: bool) -> Result<()> {
        // A reply describes the state that all earlier requests have led to.
        self.run_agenda();
        let address = self.peers.channels[channel].address;
        let changes = self.services.journal.changes;
        let promises_durability = promises_durability(&call);
        if let Some(reply) = self.answer(channel, call)?.filter(|_| !no_wait) {
            if promises_durability && self.services.journal.changes != changes {
                self.peers.hold(address, self.services.journal.await_commit());
            }
            self.peers.reply(address, reply);
        }
        // py-amqp fails a delete if a cancel comes before its reply.
        for tag in self.cancelled_by_call.drain(..) {
            self.peers.notify(address, Notice::Cancelled(tag));
        }
        Ok(())
    }

    /// Carries out a call. There is no reply yet to one that waits for a payload.
    fn answer(&mut self, channel: ChannelId, call: Call) -> Result<Option<Reply>> {
        let method = call.method();
        let done = |()| Reply::Done(method);
        let reply = match call {
            Call::OpenChannel => {
                Err(Fault::new(ReplyCode::CHANNEL_ERROR, "second 'channel.open' seen"))
            }
            Call::CloseChannel => {
                self.just_closed = Some(self.peers.channels[channel].address);
                self.close_channel(channel);
                Ok(done(()))
            }
            Call::CloseChannelOk => {
                Err(Fault::new(ReplyCode::COMMAND_INVALID, "the channel is not closing"))
            }
            Call::Flow { active: false } => {
                Err(Fault::new(ReplyCode::NOT_IMPLEMENTED, "active=false"))
            }
            Call::Flow { active: true } | Call::RequestAccess => Ok(done(())),
            Call::DeclareExchange(declaration) => {
                self.declare_exchange(channel, declaration).map(done)
            }
            Call::CheckExchange(name) => self.check_exchange(name).map(done),
            Call::DeleteExchange { name, if_unused } => {
                self.delete_exchange(channel, name, if_unused).map(done)
            }
            Call::DeclareQueue(declaration) => self.declare_queue(channel, declaration),
            Call::CheckQueue(name) => self.check_queue(channel, name),
            Call::PurgeQueue(name) => self.purge_queue(channel, name),
            Call::DeleteQueue { name, if_unused, if_empty } => {
                self.delete_queue(channel, name, if_unused, if_empty)
            }
            Call::Bind(binding) => self.bind(channel, binding).map(done),
            Call::Unbind(binding) => self.unbind(channel, binding).map(done),
            Call::Qos { prefetch, global } => {
                self.set_prefetch(channel, prefetch, global);
                Ok(done(()))
            }
            Call::Consume(consume) => self.consume(channel, consume).map(Reply::Consuming),
            Call::Cancel(tag) => {
                self.cancel(channel, &tag);
                Ok(Reply::Cancelled(tag))
            }
            Call::Get { queue, auto_ack } => return self.get(channel, queue, auto_ack),
            Call::Recover => {
                self.recover_unacked(channel);
                Ok(done(()))
            }
            Call::SelectConfirms => self.select_confirms(channel).map(done),
            Call::SelectTransactions => self.select_transactions(channel).map(done),
            Call::Commit => return self.commit(channel),
            Call::Rollback => self.roll_back(channel).map(done),
        };
        reply.map(Some)
    }
}

#[inline]
fn channel_number(request: &Request) -> std::result::Result<ChannelNumber, &ConnectionRequest> {
    match request {
        Request::Publish { channel, .. }
        | Request::Settle { channel, .. }
        | Request::Extend { channel, .. }
        | Request::Call { channel, .. }
        | Request::Refused { channel, .. } => Ok(*channel),
        Request::Connection(request) => Err(request),
    }
}

fn promises_durability(call: &Call) -> bool {
    matches!(
        call,
        Call::DeclareExchange(_)
            | Call::DeleteExchange { .. }
            | Call::DeclareQueue(_)
            | Call::PurgeQueue(_)
            | Call::DeleteQueue { .. }
            | Call::Bind(_)
            | Call::Unbind(_)
            | Call::Commit
    )
}

pub(super) fn settling_method(verdict: &Verdict, multiple: bool) -> MethodId {
    match verdict {
        Verdict::Ack => MethodId::ACK,
        Verdict::Fail | Verdict::Reject if !multiple => MethodId::REJECT,
        _ => MethodId::NACK,
    }
}
