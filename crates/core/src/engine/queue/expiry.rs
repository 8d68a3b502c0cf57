//! What time and length limits do to a queue's ready messages, and to the queue.

use std::time::Duration;

use super::Queue;
use crate::{
    Message, Time,
    delivery::{self, Room, WhileDelayed, WhileReady},
    engine::{
        entry::{Entry, Flags},
        options::MAX_MILLIS,
        services::{
            Services, WORK_LIMIT,
            pager::{Lookup, Pager},
            timers::Timer,
        },
    },
    message::Property,
};

/// A message's own time to live, if it has one that is well formed.
pub(crate) fn own_ttl(message: &Message) -> Option<Duration> {
    let millis: u64 = str::from_utf8(message.property(Property::Expiration)?).ok()?.parse().ok()?;
    (millis <= MAX_MILLIS).then(|| Duration::from_millis(millis))
}

impl Queue {
    /// A message's own time to live counts only while its payload is at hand.
    #[inline]
    pub(super) fn expires_at(&self, entry: &Entry, pager: &Pager) -> Option<Time> {
        let own = match entry.is(Flags::EXPIRES).then(|| pager.look_up(entry)) {
            Some(Lookup::Here(message)) => own_ttl(message),
            _ => None,
        };
        Some(entry.ready_at + own.into_iter().chain(self.options.message_ttl).min()?)
    }

    /// When the oldest message expires. As in RabbitMQ, those behind it wait their turn.
    fn next_expiry(&self, services: &mut Services) -> Option<Time> {
        let oldest = self.ready.oldest()?;
        if oldest.is(Flags::EXPIRES) {
            services.pager.read_ahead(self.id, oldest, || self.ready.upcoming());
        }
        self.expires_at(oldest, &services.pager)
    }

    pub(super) fn release_due(&mut self, services: &mut Services) {
        for _ in 0..WORK_LIMIT {
            let Some(entry) = self.delayed.pop_due(services.now.time) else { return };
            self.carry_out(entry, delivery::from_delayed(WhileDelayed::Due), None, services);
        }
    }

    /// Takes out what has expired or overflows. Returns whether there was any.
    pub(super) fn shed(&mut self, fuel: &mut usize, services: &mut Services) -> bool {
        let before = self.ready.len();
        loop {
            let now = services.now.time;
            let event = if *fuel > 0 && self.next_expiry(services).is_some_and(|at| at <= now) {
                *fuel -= 1;
                WhileReady::Expired
            } else if self.overflows() {
                WhileReady::Overflowed
            } else {
                break;
            };
            let Some(entry) = self.ready.pop_oldest() else { break };
            self.carry_out(entry, delivery::from_ready(event), None, services);
        }
        self.ready.len() < before
    }

    fn overflows(&self) -> bool {
        self.options.length.is_some_and(|limit| {
            limit.when_full == Room::Free
                && limit.is_exceeded(self.ready.len(), self.ready.body_bytes())
        })
    }

    /// When the queue itself expires, unless it is used first.
    pub(crate) fn unused_until(&self) -> Option<Time> {
        let expires = self.options.expires.filter(|_| self.consumers.running() == 0)?;
        Some(self.last_used + expires)
    }

    pub(super) fn set_timer(&mut self, services: &mut Services) {
        let deadlines = [
            self.next_expiry(services),
            self.delayed.next_due(),
            self.unused_until(),
            self.consumers.asks().wake_at,
        ];
        if let Some(earliest) = deadlines.into_iter().flatten().min() {
            services.timers.arm(Timer::Queue(self.id), &mut self.timer, earliest);
        }
    }
}
