//! Pausing, purging, and taking back what a worker holds.

use super::redrive::Sweep;
use crate::{
    Now,
    delivery::{self, Removal, Requeue, WhileDelayed, WhileReady, WhileUnacked},
    engine::{Engine, ids::ChannelId, services::WORK_LIMIT},
    protocol::{DeliveryTag, Notice},
};

/// The deliveries that are yet to be taken back from one consumer.
#[derive(Debug)]
pub struct Release {
    channel: ChannelId,
    tags: std::vec::IntoIter<DeliveryTag>,
}

impl Release {
    /// How many are left.
    pub fn remaining(&self) -> usize {
        self.tags.len()
    }
}

impl Engine {
    /// Stops or restarts a queue's deliveries and gets. Returns whether it was paused before.
    pub fn set_paused(&mut self, now: Now, name: &str, paused: bool) -> Option<bool> {
        self.advance(now);
        let queue = self.queues.get_mut(self.queues.find(name.as_bytes())?)?;
        let was_paused = std::mem::replace(&mut queue.paused, paused);
        queue.schedule(&mut self.services);
        self.run_agenda();
        Some(was_paused)
    }

    /// Removes the next few of a queue's delayed messages, and then of the ready ones that `sweep`
    /// covers. Returns how many.
    pub fn purge_slice(&mut self, now: Now, sweep: &mut Sweep) -> usize {
        self.advance(now);
        let Some((start, queue)) = sweep.next.take().zip(self.queues.get_mut(sweep.queue)) else {
            return 0;
        };
        let before = queue.ready.len() + queue.delayed.len();
        let mut room = WORK_LIMIT;
        while room > 0
            && let Some(entry) = queue.delayed.pop_any()
        {
            let fate = delivery::from_delayed(WhileDelayed::Removed(Removal::Purged));
            queue.carry_out(entry, fate, None, &mut self.services);
            room -= 1;
        }
        let places = queue.ready.walk(start, sweep.newest).map(|(place, _)| place);
        let mut places: Vec<_> = places.take(room + 1).collect();
        sweep.next = if places.len() > room { places.pop() } else { (room == 0).then_some(start) };
        for place in places {
            let entry = queue.ready.remove(place).expect("it has just been seen");
            let fate = delivery::from_ready(WhileReady::Removed(Removal::Purged));
            queue.carry_out(entry, fate, None, &mut self.services);
        }
        let purged = before - queue.ready.len() - queue.delayed.len();
        queue.schedule(&mut self.services);
        self.run_agenda();
        purged
    }

    /// Starts to take back what the consumer with this [id](super::ConsumerSummary::id) holds.
    pub fn release(&mut self, name: &str, consumer: u64) -> Option<Release> {
        let queue = self.queue_named(name)?;
        let holder = queue.holders().find(|holder| holder.serial == consumer)?;
        let held = self.held_on(queue, holder.channel).flatten();
        let held = held.filter(|held| held.holder.serial == consumer);
        let tags: Vec<_> = held.map(|held| held.tag).collect();
        let release = Release { channel: holder.channel, tags: tags.into_iter() };
        // A client that can drop what it has not started should not run those jobs as well.
        if let Some((_, consumer)) = holder.consumer.filter(|(_, it)| it.state.gives_back) {
            let reclaim = Notice::Reclaim { consumer: consumer.tag.clone(), count: u32::MAX };
            self.peers.notify(consumer.address, reclaim);
        }
        Some(release)
    }

    /// Requeues the next few deliveries of `release`, which costs them no attempt. As after a
    /// timeout, their consumer gets nothing new until it has settled them or left.
    pub fn release_slice(&mut self, now: Now, release: &mut Release) {
        self.advance(now);
        for tag in release.tags.by_ref().take(WORK_LIMIT) {
            if self.peers.channels.contains_key(release.channel) {
                self.take_back(release.channel, tag, WhileUnacked::Requeued(Requeue::Released));
            }
        }
        self.run_agenda();
    }
}
