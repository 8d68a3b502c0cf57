//! Checking a publish, handing it to its queues, and confirming it.

use std::{mem, time::Duration};

use super::{
    Result,
    checks::{Resource, precondition},
    routing::COPY_HEADERS,
};
use crate::{
    Message, Value,
    access::Access,
    delivery::{Exit, Room},
    engine::{
        Engine,
        ids::{ChannelId, ExchangeId, QueueId},
        options::MAX_MILLIS,
        peers::channel::Mode,
        queue::{Arrival, own_ttl},
        router::Routes,
        services::journal::Commit,
    },
    message::{Property, Traits},
    protocol::{
        Event, Fault, ReplyCode,
        arguments::{DELAY, REPLY_TO_QUEUE},
    },
};

/// Direct replies have no queue, so those past this weight of unread events are dropped.
const REPLY_BUFFER: usize = 64 << 20;

impl Engine {
    #[inline]
    pub(super) fn publish(
        &mut self,
        channel: ChannelId,
        message: Message,
        mandatory: bool,
    ) -> Result<()> {
        let exchange = self.check_exchange_for_publish(channel, message.exchange())?;
        let message = self.check_message(channel, message)?;
        let mut routes = mem::take(&mut self.spare_routes);
        self.route(exchange, &message, true, &mut routes);
        if let Mode::Transactions(_) = self.peers.channels[channel].mode {
            return self.defer_publish(channel, message, mandatory, routes);
        }
        let changes = self.services.journal.changes;
        let accepted = self.distribute(channel, message, mandatory, &routes);
        self.spare_routes = routes;

        if let Mode::Confirms(confirms) = &mut self.peers.channels[channel].mode {
            if confirms.is_empty() {
                self.services.agenda.confirming.push(channel);
            }
            let journal = &mut self.services.journal;
            let commit =
                if journal.changes == changes { Commit::default() } else { journal.await_commit() };
            confirms.push(accepted, commit);
        }
        Ok(())
    }

    /// The exchange called `name`, which is `None` for the default exchange.
    #[inline]
    fn check_exchange_for_publish(
        &mut self,
        channel: ChannelId,
        name: &[u8],
    ) -> Result<Option<ExchangeId>> {
        let found = if name.is_empty() { Some(None) } else { self.router.find(name).map(Some) };
        match found {
            Some(exchange) if self.peers.channels[channel].open_exchange == found => Ok(exchange),
            _ => self.open_exchange(channel, &String::from_utf8_lossy(name), found),
        }
    }

    /// Checks that the channel may publish to an exchange, and remembers that it may.
    #[cold]
    fn open_exchange(
        &mut self,
        channel: ChannelId,
        name: &str,
        found: Option<Option<ExchangeId>>,
    ) -> Result<Option<ExchangeId>> {
        self.permit(channel, Access::Write, Resource::Exchange(name))?;
        let exchange = found.ok_or_else(|| self.not_found(Resource::Exchange(name)))?;
        if exchange.is_some_and(|id| self.router.exchange(id).declaration.internal) {
            let exchange = self.describe(Resource::Exchange(name));
            return Err(Fault::new(
                ReplyCode::ACCESS_REFUSED,
                format!("cannot publish to internal {exchange}"),
            ));
        }
        self.peers.channels[channel].open_exchange = found;
        Ok(exchange)
    }

    /// Returns the message as it is to be routed.
    #[inline]
    fn check_message(&self, channel: ChannelId, message: Message) -> Result<Message> {
        let limits = &self.config.limits;
        let (size, max) = (message.body().len(), limits.message_size.min(u32::MAX as usize));
        if size > max {
            return Err(precondition(format!(
                "message size {size} is larger than configured max size {max}"
            )));
        }
        let (depth, max) = (message.header_depth(), limits.header_depth);
        if depth > max {
            return Err(precondition(format!(
                "headers are nested {depth} deep, and the limit is {max}"
            )));
        }
        match message.traits().has(Traits::CHECKED) {
            true => self.check_properties(channel, message),
            false => Ok(message),
        }
    }

    fn check_properties(&self, channel: ChannelId, message: Message) -> Result<Message> {
        let traits = message.traits();
        let text =
            |property| String::from_utf8_lossy(message.property(property).unwrap_or_default());
        if traits.has(Traits::EXPIRES) && own_ttl(&message).is_none() {
            return Err(precondition(format!(
                "invalid expiration '{}'",
                text(Property::Expiration)
            )));
        }
        if traits.has(Traits::HAS_USER_ID) {
            let (claimed, user) = (text(Property::UserId), &self.session(channel).user);
            if claimed != *user {
                return Err(precondition(format!(
                    "user_id property set to '{claimed}' but authenticated user was '{user}'"
                )));
            }
        }
        if traits.has(Traits::COPIED) {
            let is_malformed =
                |name: &&str| message.header(name).is_some_and(|it| it.as_array().is_none());
            if let Some(name) = COPY_HEADERS.into_iter().find(is_malformed) {
                return Err(precondition(format!(
                    "invalid message: the {name} header must be an array"
                )));
            }
        }
        if traits.has(Traits::HAS_REPLY_TO)
            && message.property(Property::ReplyTo) == Some(REPLY_TO_QUEUE.as_bytes())
        {
            let consumer = self.peers.channels[channel].reply_consumer.as_ref();
            let consumer =
                consumer.ok_or_else(|| precondition("fast reply consumer does not exist"))?;
            return message.edit().reply_to(&consumer.address).apply().map_err(precondition);
        }
        Ok(message)
    }

    /// Hands a routed publish to its queues. Returns whether none refused it.
    #[inline]
    pub(super) fn distribute(
        &mut self,
        channel: ChannelId,
        message: Message,
        mandatory: bool,
        routes: &Routes,
    ) -> bool {
        for &requester in &routes.replies {
            self.send_reply(requester, message.clone());
        }
        let Some((&last, others)) = routes.queues.split_last() else {
            if routes.is_empty() {
                self.turn_away(channel, message, mandatory);
            }
            return true;
        };
        let arrival = Arrival::Published { delay: delay_of(&message) };
        let mut accepted = true;
        for &queue in others {
            accepted &= self.enqueue(queue, message.clone(), arrival) == Room::Free;
        }
        accepted & (self.enqueue(last, message, arrival) == Room::Free)
    }

    #[inline]
    pub(super) fn enqueue(&mut self, queue: QueueId, message: Message, arrival: Arrival) -> Room {
        // A transaction may outlive a queue that it routed to.
        let Some(queue) = self.queues.get_mut(queue) else { return Room::Free };
        let mut room = queue.room_for(&message);
        if room != Room::Free {
            // What came earlier in this batch may not have been offered to the consumers yet.
            queue.serve(&mut self.peers, &mut self.services);
            room = queue.room_for(&message);
        }
        queue.enqueue(message, arrival, room, &mut self.services);
        room
    }

    fn turn_away(&mut self, channel: ChannelId, message: Message, mandatory: bool) {
        self.count_passing(Exit::Unroutable);
        if mandatory {
            let address = self.peers.channels[channel].address;
            let hidden = message.traits().has(Traits::COPIED).then(|| message.edit());
            let hidden = hidden.and_then(|edit| edit.without_header("BCC").apply().ok());
            let message = hidden.unwrap_or(message);
            self.peers.send(address, Event::Return { channel: address.number, message });
        }
    }

    pub(super) fn send_reply(&mut self, requester: ChannelId, message: Message) {
        let Some(channel) = self.peers.channels.get_mut(requester) else {
            return self.count_passing(Exit::Unroutable);
        };
        let address = channel.address;
        let has_room = self.peers.connections[address.connection].outbox.weight() < REPLY_BUFFER;
        let Some(consumer) = channel.reply_consumer.as_ref().filter(|_| has_room) else {
            return self.count_passing(Exit::Refused);
        };
        let (consumer, tag) = (consumer.tag.clone(), channel.unacked.issue(None));
        self.peers.send(
            address,
            Event::Deliver { channel: address.number, consumer, tag, redelivered: false, message },
        );
        self.count_passing(Exit::AutoAcked);
    }

    /// Counts a message that never enters a queue.
    fn count_passing(&mut self, exit: Exit) {
        self.services.counts.published += 1;
        self.services.counts.count_exit(exit);
    }
}

/// Clients write `x-delay` as an integer, a float or decimal text. One that is not positive is none.
#[inline]
fn delay_of(message: &Message) -> Option<Duration> {
    let millis = match message.traits().has(Traits::DELAYED).then(|| message.header(DELAY))?? {
        Value::F32(millis) => millis as i64,
        Value::F64(millis) => millis as i64,
        other => other.as_i64().or_else(|| other.as_str()?.parse().ok())?,
    };
    Some(Duration::from_millis(u64::try_from(millis).ok()?.min(MAX_MILLIS)))
}
