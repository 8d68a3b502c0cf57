//! A queue's consumers: who they are, what they hold, and who is passed over.

mod consumer;
mod dispatcher;
mod pace;
mod single_active;

use std::{
    collections::BTreeMap,
    ops::{Index, IndexMut},
};

pub(crate) use consumer::{Consumer, Holds, Standing};
pub(crate) use dispatcher::Scene;
use dispatcher::{Dispatcher, View};
pub(crate) use pace::Pace;
use single_active::SingleActive;
use slab::Slab;

use crate::{
    Time,
    engine::{config::PolicyFactory, ids::ChannelId, options::Options},
    policy::{Asks, Change, ConsumerId},
};

/// The most distinct priorities among one queue's consumers.
pub(crate) const MAX_PRIORITIES: usize = 256;

/// A channel that holds messages which it took with gets.
pub(crate) struct Fetcher {
    pub(crate) serial: u64,
    pub(crate) unacked: u32,
    pub(crate) pace: Pace,
}

pub(crate) struct Consumers {
    slots: Slab<Consumer>,
    dispatcher: Dispatcher,
    running: usize,
    exclusive: bool,
    single_active: Option<Box<SingleActive>>,
    /// Those that may be held as [`Holds::DRAINING`].
    draining: Vec<ConsumerId>,
    pub(crate) fetchers: BTreeMap<ChannelId, Fetcher>,
    last_serial: u64,
}

impl Consumers {
    pub(crate) fn new(options: &Options, policy: Option<PolicyFactory>) -> Self {
        let single_active = || Box::new(SingleActive::new(options.quorum));
        Self {
            slots: Slab::new(),
            dispatcher: Dispatcher::new(policy),
            running: 0,
            exclusive: false,
            single_active: options.single_active_consumer.then(single_active),
            draining: Vec::new(),
            fetchers: BTreeMap::new(),
            last_serial: 0,
        }
    }

    #[inline]
    pub(crate) fn running(&self) -> usize {
        self.running
    }

    pub(crate) fn has_exclusive(&self) -> bool {
        self.exclusive
    }

    pub(crate) fn has_room_for(&self, priority: i64) -> bool {
        let mut priorities = self.dispatcher.priorities();
        priorities.len() < MAX_PRIORITIES || priorities.any(|known| known == priority)
    }

    /// The consumer with this id, if it is running.
    pub(crate) fn get_mut(&mut self, id: ConsumerId) -> Option<&mut Consumer> {
        self.slots.get_mut(id.index()).filter(|consumer| !consumer.standing.cancelled)
    }

    /// Every consumer that is running, or cancelled but still holding deliveries.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (ConsumerId, &Consumer)> {
        self.slots.iter().map(|(index, consumer)| (ConsumerId::from_index(index), consumer))
    }

    #[inline]
    pub(crate) fn asks(&mut self) -> &mut Asks {
        &mut self.dispatcher.asks
    }

    pub(crate) fn join(&mut self, mut consumer: Consumer, scene: Scene<'_>) -> ConsumerId {
        self.last_serial += 1;
        consumer.standing.serial = self.last_serial;
        consumer.standing.pace.start(scene.now);
        self.running += 1;
        self.exclusive = consumer.exclusive;
        let priority = consumer.priority;
        let id = ConsumerId::from_index(self.slots.insert(consumer));
        self.dispatcher.join(id, View { scene: &scene, consumers: &self.slots });
        if let Some(single_active) = &mut self.single_active {
            single_active.join(id, priority);
            self.hold(id, Holds::STANDBY, scene);
            self.elect(scene);
        }
        id
    }

    pub(crate) fn cancel(&mut self, id: ConsumerId, scene: Scene<'_>) {
        self.running -= 1;
        self.exclusive = false;
        self[id].standing.cancelled = true;
        self.dispatcher.leave(id, View { scene: &scene, consumers: &self.slots });
        if let Some(single_active) = &mut self.single_active {
            single_active.leave(id);
            self.elect(scene);
        }
        self.forget_if_done(id);
    }

    #[inline]
    pub(crate) fn pick(&mut self, scene: Scene<'_>) -> Option<ConsumerId> {
        self.dispatcher.pick(View { scene: &scene, consumers: &self.slots })
    }

    pub(crate) fn wake_policy(&mut self, scene: Scene<'_>) {
        self.dispatcher.wake(View { scene: &scene, consumers: &self.slots });
    }

    #[inline]
    pub(crate) fn tell(&mut self, id: ConsumerId, change: Change, scene: Scene<'_>) {
        if !self[id].standing.cancelled {
            self.dispatcher.tell(id, change, View { scene: &scene, consumers: &self.slots });
        }
    }

    /// Notes that a delivery of `id` is no longer unacked.
    #[inline]
    pub(crate) fn settled(
        &mut self,
        id: ConsumerId,
        sent_at: Time,
        worked: bool,
        scene: Scene<'_>,
    ) {
        self[id].state.unacked -= 1;
        if worked {
            self[id].standing.pace.finish(sent_at, scene.now);
        }
        self.tell(id, Change::Settled { sent_at, worked }, scene);
        if self[id].state.unacked == 0 {
            self.lift(id, Holds::DRAINING | Holds::ISOLATED, scene);
            if self[id].standing.holds.contains(Holds::STANDBY) {
                self.elect(scene);
            }
            self.forget_if_done(id);
        }
    }

    /// Notes a get that `channel` has to settle.
    pub(crate) fn fetched(&mut self, channel: ChannelId, now: Time) {
        let fetcher = self.fetchers.entry(channel).or_insert_with(|| {
            self.last_serial += 1;
            let mut pace = Pace::default();
            pace.start(now);
            Fetcher { serial: self.last_serial, unacked: 0, pace }
        });
        fetcher.unacked += 1;
    }

    pub(crate) fn fetch_settled(&mut self, channel: ChannelId, sent_at: Time, now: Time) {
        let fetcher = self.fetchers.get_mut(&channel).expect("the get was noted");
        fetcher.pace.finish(sent_at, now);
        fetcher.unacked -= 1;
        if fetcher.unacked == 0 {
            self.fetchers.remove(&channel);
        }
    }

    /// Notes that a delivery was taken back from `id`, before it is reported as settled.
    pub(crate) fn fell_overdue(&mut self, id: ConsumerId, scene: Scene<'_>) {
        self[id].standing.overdue += 1;
        self.hold(id, Holds::OVERDUE, scene);
    }

    pub(crate) fn settled_late(&mut self, id: ConsumerId, scene: Scene<'_>) {
        self[id].standing.overdue -= 1;
        if self[id].standing.overdue == 0 {
            self.lift(id, Holds::OVERDUE, scene);
            self.forget_if_done(id);
        }
    }

    /// Passes over `id` until it holds nothing, or the next message is no suspect.
    pub(crate) fn drain(&mut self, id: ConsumerId, scene: Scene<'_>) {
        self.draining.push(id);
        self.hold(id, Holds::DRAINING, scene);
    }

    #[inline]
    pub(crate) fn stop_draining(&mut self, scene: Scene<'_>) {
        while let Some(id) = self.draining.pop() {
            if self.get_mut(id).is_some() {
                self.lift(id, Holds::DRAINING, scene);
            }
        }
    }

    pub(crate) fn hold(&mut self, id: ConsumerId, reason: Holds, scene: Scene<'_>) {
        let holds = &mut self[id].standing.holds;
        let was_free = holds.is_empty();
        holds.insert(reason);
        if was_free {
            self.tell(id, Change::Paused, scene);
        }
    }

    #[inline]
    pub(crate) fn lift(&mut self, id: ConsumerId, reasons: Holds, scene: Scene<'_>) {
        let holds = &mut self[id].standing.holds;
        if holds.intersects(reasons) {
            holds.remove(reasons);
            if holds.is_empty() {
                self.tell(id, Change::Resumed, scene);
            }
        }
    }

    fn elect(&mut self, scene: Scene<'_>) {
        let Self { single_active: Some(single_active), slots, .. } = self else { return };
        let (before, after) = single_active.elect(|id| slots[id.index()].state.unacked == 0);
        if let Some(id) = before.filter(|_| before != after) {
            self.hold(id, Holds::STANDBY, scene);
        }
        if let Some(id) = after {
            self.lift(id, Holds::STANDBY, scene);
        }
    }

    #[inline]
    fn forget_if_done(&mut self, id: ConsumerId) {
        let Consumer { state, standing, .. } = &self[id];
        if standing.cancelled && state.unacked == 0 && standing.overdue == 0 {
            self.slots.remove(id.index());
        }
    }
}

impl Index<ConsumerId> for Consumers {
    type Output = Consumer;

    #[inline]
    fn index(&self, id: ConsumerId) -> &Consumer {
        &self.slots[id.index()]
    }
}

impl IndexMut<ConsumerId> for Consumers {
    #[inline]
    fn index_mut(&mut self, id: ConsumerId) -> &mut Consumer {
        &mut self.slots[id.index()]
    }
}
