//! Moving a queue's ready messages to its consumers.

use super::{
    Queue,
    consumers::{Consumer, Holds},
};
use crate::{
    Message,
    delivery::{self, Removal, WhileReady},
    engine::{
        entry::{Entry, Flags},
        ids::ConsumerRef,
        options::Timeout,
        peers::{Peers, channel::Channel, deadlines::Progress, unacked::Outstanding},
        services::{Services, WORK_LIMIT, pager::Lookup},
    },
    message::Traits,
    policy::{Change, ConsumerId},
    protocol::{DeliveryTag, Event, Notice, arguments::DELIVERY_COUNT},
};

/// What is at the front of a queue.
#[derive(PartialEq)]
pub(crate) enum Next {
    Message {
        suspect: bool,
    },
    /// Its payload is on its way from the store.
    Coming,
    Nothing,
}

/// Whom a message is sent to: a consumer, or a get.
pub(crate) struct Receiver {
    pub(crate) consumer: Option<ConsumerId>,
    pub(crate) auto_ack: bool,
    pub(crate) timeout: Option<Timeout>,
    pub(crate) progress: Progress,
    pub(crate) counts_deliveries: bool,
}

pub(crate) struct Sent {
    pub(crate) tag: DeliveryTag,
    pub(crate) redelivered: bool,
    pub(crate) message: Message,
}

impl Queue {
    /// Does everything that is due, and sets the timer for what is not yet.
    pub(crate) fn serve(&mut self, peers: &mut Peers, services: &mut Services) {
        self.on_agenda = false;
        self.release_due(services);
        let mut fuel = WORK_LIMIT;
        // Delivering comes first, so that a free consumer beats a TTL of 0 or a length limit.
        self.dispatch(&mut fuel, peers, services);
        while self.shed(&mut fuel, services) {
            self.dispatch(&mut fuel, peers, services);
        }
        if fuel == 0 {
            self.consumers.asks().wake_at = Some(services.now.time);
        }
        self.grant_asks(peers);
        self.set_timer(services);
    }

    fn dispatch(&mut self, fuel: &mut usize, peers: &mut Peers, services: &mut Services) {
        while self.consumers.running() > 0
            && let Next::Message { suspect } = self.next(fuel, services)
            && let Some(consumer) = self.choose(suspect, peers, services)
        {
            self.deliver(consumer, suspect, peers, services);
        }
    }

    /// Looks at the front, after taking out whatever there cannot be delivered.
    #[inline(always)]
    pub(crate) fn next(&mut self, fuel: &mut usize, services: &mut Services) -> Next {
        while let Some(entry) = self.ready.front().filter(|_| !self.paused && *fuel > 0) {
            services.pager.read_ahead(self.id, entry, || self.ready.upcoming());
            // A TTL of 0 allows the instant of the publish, but not that of a requeue.
            let now = services.now.time;
            let is_past = |at| at < now || (at == now && entry.is(Flags::REDELIVERED));
            let event = match services.pager.look_up(entry) {
                _ if self.expires_at(entry, &services.pager).is_some_and(is_past) => {
                    WhileReady::Expired
                }
                Lookup::Here(_) => return Next::Message { suspect: entry.is(Flags::SUSPECT) },
                Lookup::Coming => return Next::Coming,
                Lookup::Damaged => WhileReady::Removed(Removal::Damaged),
            };
            *fuel -= 1;
            let entry = self.ready.pop().expect("it was at the front");
            self.carry_out(entry, delivery::from_ready(event), None, services);
        }
        Next::Nothing
    }

    /// The policy's first pick that can take the next message.
    #[inline]
    fn choose(
        &mut self,
        suspect: bool,
        peers: &mut Peers,
        services: &Services,
    ) -> Option<ConsumerId> {
        let scene = self.scene(&peers.channels, services);
        if !suspect {
            self.consumers.stop_draining(scene);
        }
        loop {
            let id = self.consumers.pick(scene)?;
            let consumer = &self.consumers[id];
            let connection = &mut peers.connections[consumer.address.connection];
            if !connection.outbox.has_way_for(consumer.address.number) {
                let ticket = connection.waiting.join(ConsumerRef { queue: self.id, consumer: id });
                self.consumers[id].standing.link_ticket = Some(ticket);
                self.consumers.hold(id, Holds::LINK_FULL, scene);
            } else if suspect && consumer.state.unacked > 0 {
                self.consumers.drain(id, scene);
            } else {
                return Some(id);
            }
        }
    }

    #[inline]
    fn deliver(
        &mut self,
        id: ConsumerId,
        suspect: bool,
        peers: &mut Peers,
        services: &mut Services,
    ) {
        let Consumer { state, channel, address, tag, timeout, counts_deliveries, standing, .. } =
            &mut self.consumers[id];
        let receiver = Receiver {
            consumer: Some(id),
            auto_ack: state.auto_ack,
            timeout: *timeout,
            progress: if state.gives_back { Progress::Buffered } else { Progress::Started },
            counts_deliveries: *counts_deliveries,
        };
        let (address, consumer, channel) = (*address, tag.clone(), &mut peers.channels[*channel]);
        standing.delivered += 1;
        if receiver.auto_ack {
            standing.pace.finish(services.now.time, services.now.time);
        } else if state.unacked == 0 {
            standing.pace.start(services.now.time);
        }
        state.unacked += u32::from(!receiver.auto_ack);
        channel.credit.unacked += u32::from(!receiver.auto_ack);
        let Sent { tag, redelivered, message } = self.send(&receiver, channel, services);
        peers.send(
            address,
            Event::Deliver { channel: address.number, consumer, tag, redelivered, message },
        );
        let scene = self.scene(&peers.channels, services);
        self.consumers.tell(id, Change::Sent, scene);
        if suspect && !receiver.auto_ack {
            self.consumers.hold(id, Holds::ISOLATED, scene);
        }
    }

    /// Hands the front entry to `channel`, once [`next`](Self::next) has found a message there.
    #[inline(always)]
    pub(crate) fn send(
        &mut self,
        to: &Receiver,
        channel: &mut Channel,
        services: &mut Services,
    ) -> Sent {
        let entry = self.ready.pop().expect("a message is at the front");
        let Lookup::Here(message) = services.pager.look_up(&entry) else {
            unreachable!("its payload was found at hand");
        };
        let message = as_delivered(message, &entry, to.counts_deliveries);
        let redelivered = entry.is(Flags::REDELIVERED);
        services.pager.forget(&entry);
        self.counts.delivered += 1;
        services.counts.delivered += 1;

        let fate = delivery::from_ready(WhileReady::Sent { auto_ack: to.auto_ack });
        let sent_at = services.now.time;
        let outstanding = self.carry_out(entry, fate, None, services).map(|entry| Outstanding {
            queue: self.id,
            consumer: to.consumer,
            sent_at,
            entry: Some(entry),
            claimed: false,
        });
        if to.consumer.is_none() && outstanding.is_some() {
            self.consumers.fetched(channel.id, sent_at);
        }
        let tag = channel.unacked.issue(outstanding);
        if let Some(timeout) = to.timeout.filter(|_| !to.auto_ack) {
            channel.set_deadline(tag, sent_at + timeout.after, to.progress, &mut services.timers);
        }
        Sent { tag, redelivered, message }
    }

    fn grant_asks(&mut self, peers: &mut Peers) {
        let mut waiting = std::mem::take(&mut self.consumers.asks().wait_for_channel);
        for id in waiting.drain(..) {
            let Some(consumer) = self.consumers.get_mut(id) else { continue };
            let line = &mut peers.channels[consumer.channel].waiting;
            let join = || line.join(ConsumerRef { queue: self.id, consumer: id });
            consumer.standing.channel_ticket.get_or_insert_with(join);
        }
        self.consumers.asks().wait_for_channel = waiting;
        for (id, count) in std::mem::take(&mut self.consumers.asks().reclaim) {
            if let Some(consumer) = self.consumers.get_mut(id).filter(|it| it.state.gives_back) {
                peers.notify(
                    consumer.address,
                    Notice::Reclaim { consumer: consumer.tag.clone(), count },
                );
            }
        }
    }
}

/// The message as a worker sees it: without `BCC`, and with its count of attempts.
#[inline]
fn as_delivered(message: &Message, entry: &Entry, counts_deliveries: bool) -> Message {
    let counted = counts_deliveries && entry.attempts > 0;
    if counted || message.traits().has(Traits::COPIED) {
        rewritten(message, counted.then_some(entry.attempts))
    } else {
        message.clone()
    }
}

fn rewritten(message: &Message, attempts: Option<u16>) -> Message {
    let mut edit = message.edit().without_header("BCC");
    if let Some(attempts) = attempts {
        edit = edit.header(DELIVERY_COUNT, &i64::from(attempts).into());
    }
    edit.apply().unwrap_or_else(|_| message.clone())
}
