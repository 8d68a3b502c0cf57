//! Starting and stopping consumers, prefetch limits, and gets.

use std::mem;

use super::{
    Result,
    checks::{Resource, check_limit, precondition},
};
use crate::{
    Name,
    access::Access,
    engine::{
        Engine,
        ids::{ChannelId, ConsumerRef},
        options::{Arguments, InvalidArgument},
        peers::{channel::ReplyConsumer, deadlines::Progress},
        queue::{
            Next, Queue, Receiver,
            consumers::{Consumer, MAX_PRIORITIES, Standing},
        },
    },
    policy::{Change, ConsumerState},
    protocol::{Call, Consume, Fault, Notice, Reply, ReplyCode, Terms, arguments::*},
};

/// The tag of a delivery that was taken back is kept until it is settled, which may be never.
const MAX_OVERDUE: usize = 1 << 16;

/// A count as AMQP carries it.
pub(super) fn wire_count(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

impl Engine {
    pub(super) fn consume(&mut self, id: ChannelId, mut consume: Consume) -> Result<Name> {
        if consume.tag.is_empty() {
            consume.tag = self.services.invent_name("amq.ctag-");
        } else if self.peers.channels[id].has_consumer(&consume.tag) {
            let explanation = format!("attempt to reuse consumer tag '{}'", consume.tag);
            return Err(Fault::new(ReplyCode::NOT_ALLOWED, explanation));
        }
        if consume.queue == REPLY_TO_QUEUE {
            return self.consume_replies(id, consume);
        }
        let queue = self.readable_queue(id, consume.queue.clone())?;
        let queue = &self.queues[queue];
        let consumer = self.new_consumer(id, queue, &consume);
        let consumer = consumer
            .map_err(|error| self.invalid(Resource::Queue(&queue.declaration.name), error))?;
        self.check_admission(queue, &consumer)?;
        if consumer.dead_letter_queue.is_some() {
            self.permit(id, Access::Write, Resource::Exchange(""))?;
        }
        self.check_overdue(id)?;

        if self.session(id).capabilities.extensions {
            let terms = Terms {
                timeout: consumer.timeout.map(|timeout| timeout.after),
                delivery_limit: queue.options.delivery_limit.map(Into::into),
                dead_letters: queue.options.dead_letter.is_some(),
                backs_off: queue.options.backoff.is_some(),
            };
            self.peers
                .notify(consumer.address, Notice::Terms { consumer: consume.tag.clone(), terms });
        }
        let queue = queue.id;
        let queue = &mut self.queues[queue];
        let scene = queue.scene(&self.peers.channels, &self.services);
        let consumer =
            ConsumerRef { queue: queue.id, consumer: queue.consumers.join(consumer, scene) };
        queue.schedule(&mut self.services);
        self.peers.channels[id].consumers.insert(consume.tag.clone(), consumer);
        self.consumer_count += 1;
        Ok(consume.tag)
    }

    fn new_consumer(
        &self,
        id: ChannelId,
        queue: &Queue,
        consume: &Consume,
    ) -> std::result::Result<Consumer, InvalidArgument> {
        const STREAM_OFFSET: &str = "x-stream-offset";
        if consume.arguments.get(STREAM_OFFSET).is_some() {
            return Err(InvalidArgument::new(STREAM_OFFSET, "it is not a stream"));
        }
        let (channel, session) = (&self.peers.channels[id], self.session(id));
        let arguments = Arguments(&consume.arguments);
        let concurrency = arguments.integer(CONCURRENCY, 1..=u32::MAX)?;
        let reports_starts = arguments.flag(REPORTS_STARTS)?.unwrap_or(false);
        let needs_target = queue.options.dead_letter.is_none();
        Ok(Consumer {
            state: ConsumerState {
                unacked: 0,
                prefetch: if consume.auto_ack { 0 } else { channel.consumer_prefetch },
                auto_ack: consume.auto_ack,
                concurrency,
                gives_back: reports_starts && session.capabilities.extensions,
                round_trip: session.round_trip,
            },
            channel: id,
            address: channel.address,
            tag: consume.tag.clone(),
            priority: arguments.signed(CONSUMER_PRIORITY)?.unwrap_or(0),
            exclusive: consume.exclusive && !queue.options.quorum,
            timeout: queue.options.timeout(arguments.millis(CONSUMER_TIMEOUT, 1)?),
            counts_deliveries: queue.options.counts_deliveries() || concurrency.is_some(),
            dead_letter_queue: if needs_target { arguments.name(DEAD_LETTER_QUEUE)? } else { None },
            standing: Standing::default(),
        })
    }

    fn check_admission(&self, queue: &Queue, consumer: &Consumer) -> Result<()> {
        let Queue { consumers, options, declaration, .. } = queue;
        let described = || self.describe(Resource::Queue(&declaration.name));
        let is_shared = consumers.running() > 0 || options.single_active_consumer;
        if consumers.has_exclusive() || (consumer.exclusive && is_shared) {
            return Err(Fault::new(
                ReplyCode::ACCESS_REFUSED,
                format!("{} in exclusive use", described()),
            ));
        }
        if options.quorum && self.peers.channels[consumer.channel].credit.prefetch != 0 {
            let explanation = format!("{} does not support global qos", described());
            return Err(Fault::new(ReplyCode::NOT_IMPLEMENTED, explanation));
        }
        if !consumers.has_room_for(consumer.priority) {
            check_limit("consumer priorities on a queue", MAX_PRIORITIES, MAX_PRIORITIES)?;
        }
        check_limit("consumers", self.consumer_count, self.config.limits.consumers)
    }

    fn check_overdue(&self, id: ChannelId) -> Result<()> {
        check_limit("overdue deliveries on a channel", self.peers.channels[id].overdue, MAX_OVERDUE)
    }

    fn consume_replies(&mut self, id: ChannelId, consume: Consume) -> Result<Name> {
        let channel = &mut self.peers.channels[id];
        if !consume.auto_ack {
            return Err(precondition("reply consumer cannot acknowledge"));
        }
        if channel.reply_consumer.is_some() {
            return Err(precondition("reply consumer already set"));
        }
        let address = self.services.invent_name(&format!("{REPLY_TO_QUEUE}."));
        self.reply_addresses.insert(address.as_bytes().into(), id);
        channel.reply_consumer =
            Some(Box::new(ReplyConsumer { tag: consume.tag.clone(), address }));
        Ok(consume.tag)
    }

    pub(super) fn cancel(&mut self, id: ChannelId, tag: &Name) {
        let channel = &mut self.peers.channels[id];
        if let Some(replies) = channel.reply_consumer.take_if(|consumer| consumer.tag == *tag) {
            self.reply_addresses.remove(replies.address.as_bytes());
        }
        let Some(cancelled) = self.detach_consumer(id, tag) else { return };
        let queue = &mut self.queues[cancelled.queue];
        let scene = queue.scene(&self.peers.channels, &self.services);
        queue.consumers.cancel(cancelled.consumer, scene);
        queue.last_used = self.services.now.time;
        queue.schedule(&mut self.services);
        if queue.declaration.auto_delete && queue.consumers.running() == 0 {
            self.remove_queue(cancelled.queue);
        }
    }

    /// Takes a consumer off its channel, and out of every line that it stands in.
    pub(super) fn detach_consumer(&mut self, id: ChannelId, tag: &Name) -> Option<ConsumerRef> {
        let channel = &mut self.peers.channels[id];
        let detached = channel.consumers.swap_remove(tag)?;
        self.consumer_count -= 1;
        let standing = &mut self.queues[detached.queue].consumers[detached.consumer].standing;
        if let Some(ticket) = standing.channel_ticket.take() {
            channel.waiting.leave(ticket);
        }
        if let Some(ticket) = standing.link_ticket.take() {
            self.peers.connections[channel.address.connection].waiting.leave(ticket);
        }
        Some(detached)
    }

    pub(super) fn cancel_all(&mut self, id: ChannelId) {
        let channel = &self.peers.channels[id];
        let replies = channel.reply_consumer.as_ref().map(|consumer| &consumer.tag);
        let tags: Vec<_> = channel.consumers.keys().chain(replies).cloned().collect();
        tags.iter().for_each(|tag| self.cancel(id, tag));
    }

    pub(super) fn set_prefetch(&mut self, id: ChannelId, prefetch: u16, global: bool) {
        let channel = &mut self.peers.channels[id];
        if !global {
            channel.consumer_prefetch = prefetch;
        }
        // RabbitMQ's quirk: setting the limit per consumer erases the shared one.
        let shared = if global { prefetch } else { 0 };
        if mem::replace(&mut channel.credit.prefetch, shared) == shared {
            return;
        }
        self.services.agenda.freed_channels.push_back(id);
        for &ConsumerRef { queue, consumer } in self.peers.channels[id].consumers.values() {
            let queue = &mut self.queues[queue];
            let scene = queue.scene(&self.peers.channels, &self.services);
            queue.consumers.tell(consumer, Change::LimitChanged, scene);
            queue.schedule(&mut self.services);
        }
    }

    pub(super) fn get(
        &mut self,
        id: ChannelId,
        name: Name,
        auto_ack: bool,
    ) -> Result<Option<Reply>> {
        let queue = self.readable_queue(id, name.clone())?;
        self.check_overdue(id)?;
        let Queue { options, declaration, .. } = &self.queues[queue];
        if options.quorum && options.single_active_consumer {
            return Err(self.locked(&declaration.name));
        }
        let queue = &mut self.queues[queue];
        queue.last_used = self.services.now.time;
        queue.schedule(&mut self.services);
        match queue.next(&mut { usize::MAX }, &mut self.services) {
            Next::Nothing => return Ok(Some(Reply::Empty)),
            Next::Coming => {
                self.postpone(id, Call::Get { queue: name, auto_ack });
                return Ok(None);
            }
            Next::Message { .. } => {}
        }
        let receiver = Receiver {
            consumer: None,
            auto_ack,
            timeout: queue.options.timeout(None),
            progress: Progress::Started,
            counts_deliveries: queue.options.counts_deliveries(),
        };
        let sent = queue.send(&receiver, &mut self.peers.channels[id], &mut self.services);
        let remaining = wire_count(queue.ready.len());
        Ok(Some(Reply::Got {
            tag: sent.tag,
            redelivered: sent.redelivered,
            remaining,
            message: sent.message,
        }))
    }
}
