//! What happens when timers fire: to overdue deliveries, and to unused queues.

use std::time::Duration;

use crate::{
    delivery::{Requeue, WhileUnacked},
    engine::{
        Engine,
        ids::{ChannelId, QueueId},
        peers::deadlines::Progress,
        services::{WORK_LIMIT, timers::Timer},
    },
    protocol::{DeliveryTag, Notice},
};

impl Engine {
    pub(in crate::engine) fn fire_timers(&mut self) {
        let due: Vec<_> =
            self.services.timers.due(self.services.now.time).take(WORK_LIMIT).collect();
        for timer in due {
            match timer {
                Timer::Queue(queue) => self.wake_queue(queue),
                Timer::Channel(channel) => self.check_deadlines(channel),
            }
        }
    }

    fn wake_queue(&mut self, id: QueueId) {
        let (queue, now) = (&mut self.queues[id], self.services.now.time);
        self.services.timers.disarm(Timer::Queue(id), &mut queue.timer);
        if queue.unused_until().is_some_and(|expiry| expiry <= now) {
            self.remove_queue(id);
            return;
        }
        if queue.consumers.asks().wake_at.is_some_and(|at| at <= now) {
            let scene = queue.scene(&self.peers.channels, &self.services);
            queue.consumers.wake_policy(scene);
        }
        queue.schedule(&mut self.services);
    }

    fn check_deadlines(&mut self, id: ChannelId) {
        self.services.timers.disarm(Timer::Channel(id), &mut self.peers.channels[id].timer);
        for _ in 0..WORK_LIMIT {
            let due = self.peers.channels[id].deadlines.pop_due(self.services.now.time);
            let Some((tag, progress)) = due else { break };
            self.time_out(id, tag, progress);
        }
        let channel = &mut self.peers.channels[id];
        if let Some(next) = channel.deadlines.next() {
            self.services.timers.arm(Timer::Channel(id), &mut channel.timer, next);
        }
    }

    fn time_out(&mut self, id: ChannelId, tag: DeliveryTag, progress: Progress) {
        let (channel, now) = (&mut self.peers.channels[id], self.services.now.time);
        let Some(delivery) = channel.unacked.get_mut(tag) else { return };
        let Some(queue) = self.queues.get_mut(delivery.queue) else { return };
        let consumer = delivery.consumer.map(|consumer| &mut queue.consumers[consumer]);
        let timeout = consumer.as_ref().map_or(queue.options.timeout(None), |it| it.timeout);
        let Some(timeout) = timeout else { return };

        // A job that was never started is not to blame for its wait.
        let last_progress = consumer.as_ref().and_then(|it| it.standing.last_progress);
        let is_busy = last_progress.is_some_and(|last| now.since(last) < timeout.after);
        let timers = &mut self.services.timers;
        let taken_back = match progress {
            Progress::Buffered | Progress::Reclaimed if is_busy => {
                return channel.set_deadline(tag, now + timeout.after, Progress::Buffered, timers);
            }
            Progress::Buffered => {
                channel.set_deadline(tag, now + timeout.after, Progress::Reclaimed, timers);
                None
            }
            Progress::Reclaimed => Some(WhileUnacked::Requeued(Requeue::Released)),
            Progress::Started if timeout.dead_letters => Some(WhileUnacked::AckTimedOut),
            Progress::Started => Some(WhileUnacked::Requeued(Requeue::TimedOut)),
        };
        // The worker is stuck, so whatever else it has buffered should go to others.
        if let Some(consumer) = consumer.filter(|it| it.state.gives_back)
            && consumer.standing.last_reclaim.replace(now) != Some(now)
        {
            let reclaim = Notice::Reclaim { consumer: consumer.tag.clone(), count: u32::MAX };
            self.peers.notify(consumer.address, reclaim);
        }
        if let Some(event) = taken_back {
            self.take_back(id, tag, event);
        }
    }

    pub(super) fn extend(&mut self, id: ChannelId, tag: DeliveryTag, by: Duration) {
        let (channel, now) = (&mut self.peers.channels[id], self.services.now.time);
        if !channel.deadlines.contains(tag) {
            return;
        }
        channel.set_deadline(tag, now + by, Progress::Started, &mut self.services.timers);
        if let Some(delivery) = channel.unacked.get_mut(tag)
            && let Some((queue, consumer)) =
                self.queues.get_mut(delivery.queue).zip(delivery.consumer)
        {
            queue.consumers[consumer].standing.last_progress = Some(now);
        }
    }
}
