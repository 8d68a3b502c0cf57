//! A queue's policies, one for each consumer priority, and the fence around them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use slab::Slab;

use super::consumer::Consumer;
use crate::{
    Time,
    engine::{
        config::{PolicyFactory, factory},
        peers::Channels,
    },
    policy::{
        self, Adaptive, Asks, Change, ChannelState, ConsumerId, ConsumerState, Context,
        DispatchPolicy, Roster,
    },
};

/// What a policy may see beyond its queue's consumers.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub(crate) now: Time,
    pub(crate) backlog: usize,
    pub(crate) channels: &'a Channels,
}

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) consumers: &'a Slab<Consumer>,
}

impl Roster for View<'_> {
    fn consumer(&self, consumer: ConsumerId) -> Option<&ConsumerState> {
        Some(&self.consumers.get(consumer.index())?.state)
    }

    fn channel(&self, consumer: ConsumerId) -> Option<&ChannelState> {
        Some(&self.scene.channels.get(self.consumers.get(consumer.index())?.channel)?.credit)
    }
}

struct Tier {
    priority: i64,
    members: usize,
    policy: Box<dyn DispatchPolicy>,
}

pub(super) struct Dispatcher {
    /// What the queue or the broker chose, if either did.
    chosen: Option<PolicyFactory>,
    /// Highest priority first.
    tiers: Vec<Tier>,
    pub(super) asks: Asks,
}

impl Dispatcher {
    pub(super) fn new(chosen: Option<PolicyFactory>) -> Self {
        Self { chosen, tiers: Vec::new(), asks: Asks::default() }
    }

    pub(super) fn priorities(&self) -> impl ExactSizeIterator<Item = i64> {
        self.tiers.iter().map(|tier| tier.priority)
    }

    pub(super) fn join(&mut self, consumer: ConsumerId, view: View<'_>) {
        let Consumer { priority, state, .. } = view.consumers[consumer.index()];
        if self.chosen.is_none() && state.concurrency.is_some() {
            let adaptive = || policy::with_prefetch(<Adaptive>::default().only_on_request());
            return self.replace(factory(adaptive), view);
        }
        let index = self.tier_of(consumer, view);
        if self.tiers.get(index).is_none_or(|tier| tier.priority != priority) {
            let policy =
                self.chosen.as_ref().map_or_else(|| Box::new(policy::fair()) as _, |make| make());
            self.tiers.insert(index, Tier { priority, members: 0, policy });
        }
        self.tiers[index].members += 1;
        self.tell(consumer, Change::Joined, view);
    }

    /// The consumer is already marked as cancelled.
    pub(super) fn leave(&mut self, consumer: ConsumerId, view: View<'_>) {
        let index = self.tier_of(consumer, view);
        let told = self.call(index, view, |policy, cx| policy.update(consumer, Change::Left, cx));
        if told.is_some() {
            self.tiers[index].members -= 1;
            self.tiers.retain(|tier| tier.members > 0);
        }
    }

    #[inline]
    pub(super) fn tell(&mut self, consumer: ConsumerId, change: Change, view: View<'_>) {
        let index = self.tier_of(consumer, view);
        self.call(index, view, |policy, cx| policy.update(consumer, change, cx));
    }

    pub(super) fn wake(&mut self, view: View<'_>) {
        self.asks.wake_at = None;
        for index in 0..self.tiers.len() {
            self.call(index, view, |policy, cx| policy.woken(cx));
        }
    }

    /// A running consumer that is not held.
    #[inline]
    pub(super) fn pick(&mut self, view: View<'_>) -> Option<ConsumerId> {
        for index in 0..self.tiers.len() {
            let Some(picked) = self.call(index, view, |policy, cx| policy.pick(cx)) else {
                return self.pick(view);
            };
            let Some(picked) = picked else { continue };
            let standing = view.consumers.get(picked.index()).map(|consumer| &consumer.standing);
            if standing.is_some_and(|standing| standing.holds.is_empty() && !standing.cancelled) {
                return Some(picked);
            }
            self.fall_back("picked a consumer that has left or is paused", view);
            return self.pick(view);
        }
        None
    }

    #[inline]
    fn tier_of(&self, consumer: ConsumerId, view: View<'_>) -> usize {
        let priority = view.consumers[consumer.index()].priority;
        self.tiers.iter().take_while(|tier| tier.priority > priority).count()
    }

    /// Calls a policy, and replaces it if it panics.
    #[inline(always)]
    fn call<T>(
        &mut self,
        tier: usize,
        view: View<'_>,
        call: impl FnOnce(&mut dyn DispatchPolicy, &mut Context<'_>) -> T,
    ) -> Option<T> {
        let Scene { now, backlog, .. } = *view.scene;
        let mut cx = Context { now, backlog, roster: &view, asks: &mut self.asks };
        let policy = &mut *self.tiers[tier].policy;
        let result = catch_unwind(AssertUnwindSafe(|| call(policy, &mut cx))).ok();
        if result.is_none() {
            self.fall_back("panicked", view);
        }
        result
    }

    #[cold]
    fn fall_back(&mut self, offence: &str, view: View<'_>) {
        tracing::error!("a dispatch policy {offence}; its queue uses the fair policy from now on");
        self.replace(factory(policy::fair), view);
    }

    /// Starts again with another policy, and introduces the running consumers to it.
    fn replace(&mut self, policy: PolicyFactory, view: View<'_>) {
        self.chosen = Some(policy);
        self.tiers.clear();
        for (index, consumer) in view.consumers.iter().filter(|(_, it)| !it.standing.cancelled) {
            let id = ConsumerId::from_index(index);
            self.join(id, view);
            if !consumer.standing.holds.is_empty() {
                self.tell(id, Change::Paused, view);
            }
        }
    }
}
