//! Acks, nacks and rejections.

use super::{Result, checks::precondition};
use crate::{
    delivery::{Exit, Removal, Requeue, WhileUnacked},
    engine::{
        Engine,
        ids::ChannelId,
        peers::{channel::Mode, unacked::Outstanding},
        queue::Rejection,
    },
    protocol::{DeliveryTag, Verdict},
};

/// What ends a delivery.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Worker,
    /// The worker has not settled it, and gets nothing new until it does.
    Broker,
}

impl Engine {
    #[inline]
    pub(super) fn settle(
        &mut self,
        id: ChannelId,
        tag: DeliveryTag,
        multiple: bool,
        verdict: &Verdict,
    ) -> Result<()> {
        let channel = &mut self.peers.channels[id];
        let everything = multiple && tag == 0;
        if !everything && channel.unacked.get_mut(tag).is_none_or(|delivery| delivery.claimed) {
            return Err(precondition(format!("unknown delivery tag {tag}")));
        }
        if multiple {
            let last = if everything { channel.unacked.last_tag() } else { tag };
            let tags = channel.unsettled(last);
            if let Mode::Transactions(transaction) = &mut channel.mode {
                transaction.claimed_through = last;
            }
            tags.into_iter().for_each(|tag| self.settle_one(id, tag, verdict));
        } else {
            self.settle_one(id, tag, verdict);
        }
        Ok(())
    }

    #[inline]
    fn settle_one(&mut self, id: ChannelId, tag: DeliveryTag, verdict: &Verdict) {
        let channel = &mut self.peers.channels[id];
        let Mode::Transactions(transaction) = &mut channel.mode else {
            return self.apply_verdict(id, tag, verdict);
        };
        channel.unacked.get_mut(tag).expect("the tag was checked").claimed = true;
        transaction.settlements.push((tag, verdict.clone()));
    }

    #[inline]
    pub(super) fn apply_verdict(
        &mut self,
        channel: ChannelId,
        tag: DeliveryTag,
        verdict: &Verdict,
    ) {
        let (event, remark) = match verdict {
            Verdict::Ack => (WhileUnacked::Acked, None),
            Verdict::Reject => (WhileUnacked::Rejected, None),
            Verdict::RejectBecause(remark) => (WhileUnacked::Rejected, Some(&**remark)),
            Verdict::Fail => (WhileUnacked::Requeued(Requeue::Failed), None),
            Verdict::Return => (WhileUnacked::Requeued(Requeue::Returned), None),
            Verdict::Release => (WhileUnacked::Requeued(Requeue::Released), None),
            Verdict::RetryAfter(delay) => (WhileUnacked::Requeued(Requeue::After(*delay)), None),
        };
        self.conclude(channel, tag, event, remark);
    }

    /// `basic.recover`
    pub(super) fn recover_unacked(&mut self, channel: ChannelId) {
        let tags = self.peers.channels[channel].unsettled(DeliveryTag::MAX);
        tags.into_iter().for_each(|tag| self.apply_verdict(channel, tag, &Verdict::Return));
    }

    /// Ends a delivery on its worker's word or loss, and forgets its tag.
    #[inline]
    pub(super) fn conclude(
        &mut self,
        channel: ChannelId,
        tag: DeliveryTag,
        event: WhileUnacked,
        remark: Option<&str>,
    ) {
        if let Some(delivery) = self.peers.channels[channel].unacked.remove(tag) {
            self.end_delivery(channel, tag, delivery, event, remark, By::Worker);
        }
    }

    /// Ends a delivery without its worker's word. The tag stays, for the late settlement.
    pub(in crate::engine) fn take_back(
        &mut self,
        channel: ChannelId,
        tag: DeliveryTag,
        event: WhileUnacked,
    ) {
        let Some(slot) = self.peers.channels[channel].unacked.get_mut(tag) else { return };
        let Some(entry) = slot.entry.take() else { return };
        let delivery = Outstanding { entry: Some(entry), ..*slot };
        self.end_delivery(channel, tag, delivery, event, None, By::Broker);
    }

    #[inline]
    fn end_delivery(
        &mut self,
        id: ChannelId,
        tag: DeliveryTag,
        delivery: Outstanding,
        event: WhileUnacked,
        remark: Option<&str>,
        by: By,
    ) {
        let Outstanding { queue, consumer, sent_at, entry, .. } = delivery;
        let channel = &mut self.peers.channels[id];
        channel.deadlines.clear(tag);
        let is_late = entry.is_none();
        channel.overdue = channel.overdue + usize::from(by == By::Broker) - usize::from(is_late);
        if consumer.is_some() && !is_late {
            let was_full = channel.credit.is_full();
            channel.credit.unacked -= 1;
            if was_full && !channel.credit.is_full() {
                self.services.agenda.freed_channels.push_back(id);
            }
        }

        let Some(queue) = self.queues.get_mut(queue) else {
            let acked = event == WhileUnacked::Acked;
            let exit = if acked { Exit::Acked } else { Exit::Removed(Removal::QueueDeleted) };
            return entry.into_iter().for_each(|entry| self.services.retire(entry, exit));
        };
        queue.schedule(&mut self.services);
        if let Some(entry) = entry {
            if matches!(event, WhileUnacked::Acked) {
                queue.ack_times.record(self.services.now.time.since(sent_at));
            }
            let rejection = matches!(event, WhileUnacked::Rejected).then(|| Rejection {
                remark,
                queue: consumer.and_then(|id| queue.consumers[id].dead_letter_queue.clone()),
            });
            queue.settle(entry, event, rejection.as_ref(), &mut self.services);
        }

        let Some(consumer) = consumer else {
            if !is_late {
                queue.consumers.fetch_settled(id, sent_at, self.services.now.time);
            }
            return;
        };
        let scene = queue.scene(&self.peers.channels, &self.services);
        if is_late {
            return queue.consumers.settled_late(consumer, scene);
        }
        if by == By::Broker {
            queue.consumers.fell_overdue(consumer, scene);
        }
        let worked =
            by == By::Worker && !matches!(event, WhileUnacked::Requeued(Requeue::Released));
        queue.consumers.settled(consumer, sent_at, worked, scene);
    }
}
