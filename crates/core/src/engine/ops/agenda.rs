//! Working through what a batch of requests has left to do.

use std::iter;

use crate::{
    engine::{
        Engine,
        ids::{ChannelId, ConnectionId, ConsumerRef},
        queue::consumers::Holds,
        services::WORK_LIMIT,
    },
    policy::Change,
};

/// The most consumers of one queue that are resumed together when their link drains.
const RESUME_GROUP: usize = 64;

impl Engine {
    pub(in crate::engine) fn run_agenda(&mut self) {
        let mut fuel = WORK_LIMIT;
        loop {
            // Freed channel credit goes to those in line before any queue can help itself.
            if let Some(channel) = self.services.agenda.freed_channels.pop_front() {
                self.share_credit(channel);
            } else if let Some(queue) = self.services.agenda.queues.pop_front() {
                let Some(queue) = self.queues.get_mut(queue) else { continue };
                queue.serve(&mut self.peers, &mut self.services);
            } else if self.services.agenda.dead.is_empty() || !self.route_dead_letters(&mut fuel) {
                break;
            }
        }
        self.unfinished = fuel == 0;
        for channel in self.services.agenda.confirming.drain(..) {
            self.peers.send_confirms(channel, self.services.journal.synced);
        }
    }

    /// Offers a channel's room to the consumers in line, one at a time. One that fills the channel
    /// again goes to the back, so no queue starves.
    fn share_credit(&mut self, id: ChannelId) {
        // Counted first, because a policy may put a consumer straight back in line.
        for _ in 0..self.peers.channels.get(id).map_or(0, |channel| channel.waiting.len()) {
            let channel = &mut self.peers.channels[id];
            let next = if channel.credit.is_full() { None } else { channel.waiting.pop_front() };
            let Some(ConsumerRef { queue, consumer }) = next else { return };
            let queue = &mut self.queues[queue];
            queue.consumers[consumer].standing.channel_ticket = None;
            let scene = queue.scene(&self.peers.channels, &self.services);
            queue.consumers.tell(consumer, Change::ChannelFreed, scene);
            queue.serve(&mut self.peers, &mut self.services);
        }
    }

    /// Offers a drained link's room to the consumers that it held up, one queue at a time.
    pub(in crate::engine) fn resume_link(&mut self, id: ConnectionId) {
        // Counted first, because one whose channel waits for a sync goes straight back in line.
        let mut left = self.peers.connections.get(id).map_or(0, |it| it.waiting.len());
        while left > 0
            && let Some(connection) = self.peers.connections.get_mut(id)
            && let Some(first) = connection.waiting.front().filter(|_| !connection.outbox.is_full())
        {
            let queue = &mut self.queues[first.queue];
            let scene = queue.scene(&self.peers.channels, &self.services);
            let group = connection.waiting.iter().take(RESUME_GROUP.min(left));
            let group = group.take_while(|waiting| waiting.queue == queue.id).count();
            left -= group;
            for ConsumerRef { consumer, .. } in
                iter::from_fn(|| connection.waiting.pop_front()).take(group)
            {
                queue.consumers[consumer].standing.link_ticket = None;
                queue.consumers.lift(consumer, Holds::LINK_FULL, scene);
            }
            queue.schedule(&mut self.services);
            self.run_agenda();
        }
    }
}
