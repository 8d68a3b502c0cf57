//! Follows what the broker sends.

use fairlane_core::{
    Message,
    protocol::{Call, ConnectionEvent, Event, Notice, Reply, ReplyCode},
};

use super::{
    Gone, Ledger,
    wire::{Channel, ChannelId, LinkId},
};
use crate::scenario::QueueId;

impl Ledger {
    pub(crate) fn event(&mut self, link: LinkId, event: &Event) {
        self.log.trace(self.now(), format_args!("link {link} < {event:?}"));
        match *event {
            Event::Deliver { channel, ref consumer, tag, redelivered, ref message } => {
                let consumer = consumer.to_string();
                match self.consumers.get(&(link, channel, consumer.clone())) {
                    Some(&queue) => {
                        let delivery =
                            Delivery { queue, consumer: Some(consumer), tag, redelivered, message };
                        self.deliver((link, channel), delivery);
                    }
                    None => self.violation(format!("protocol: there is no consumer {consumer}")),
                }
            }
            Event::Reply { channel, ref reply } => self.reply((link, channel), reply),
            Event::Notice { channel, ref notice } => match &**notice {
                Notice::Closed(fault) if fault.code == ReplyCode::NOT_FOUND => {
                    self.end_channel((link, channel))
                }
                Notice::Closed(fault) => {
                    self.violation(format!("protocol: a channel closed: {fault}"))
                }
                Notice::Reclaim { .. } => self.note("reclaims", format_args!("on link {link}")),
                _ => {}
            },
            Event::Connection(ref it) if matches!(**it, ConnectionEvent::Close(_)) => {
                self.end_link(link)
            }
            _ => {}
        }
    }

    fn reply(&mut self, id: ChannelId, reply: &Reply) {
        let channel = self.channel(id);
        match (reply, channel) {
            (&Reply::Got { tag, redelivered, ref message, .. }, channel) => {
                let queue =
                    channel.filter(|it| it.is_open).and_then(|it| it.gets.pop_front()).flatten();
                match queue {
                    Some(queue) => self
                        .deliver(id, Delivery { queue, consumer: None, tag, redelivered, message }),
                    None => self.deliver_from_anywhere(message),
                }
            }
            (Reply::Done(method), Some(channel)) if *method == Call::OpenChannel.method() => {
                channel.is_open = true
            }
            (_, Some(Channel { is_open: false, .. }) | None) => {}
            (Reply::Empty, Some(channel)) => drop(channel.gets.pop_front()),
            (Reply::Done(method), Some(channel)) if *method == Call::Commit.method() => {
                for id in channel.committing.pop_front().unwrap_or_default() {
                    let copy = self.copy(id);
                    copy.died |= copy.gone.replace(Gone::ForGood) == Some(Gone::Dying);
                }
            }
            _ => {}
        }
    }

    /// A get was answered on a channel that has ended, so its queue is not known.
    fn deliver_from_anywhere(&mut self, message: &Message) {
        let Some(job) = self.expect_job(message.body()) else { return };
        for queue in self.accounts[job].job.queues.clone() {
            self.copy((job, queue)).deliveries += 1;
        }
    }

    fn deliver(&mut self, channel: ChannelId, delivery: Delivery<'_>) {
        let Some(job) = self.expect_job(delivery.message.body()) else { return };
        let id = (job, delivery.queue);
        self.note("deliveries", format_args!("job {job}"));
        self.copy(id).deliveries += 1;
        // On a channel that has ended, the broker may have requeued it before it was seen here.
        if self.channel(channel).is_some_and(|it| it.is_open) {
            self.judge_delivery(channel, id, delivery);
        }
    }
}

pub(super) struct Delivery<'a> {
    queue: QueueId,
    pub(super) consumer: Option<String>,
    pub(super) tag: u64,
    pub(super) redelivered: bool,
    pub(super) message: &'a Message,
}
