//! Taking turns.

use super::{
    consumer_map::{ConsumerId, ConsumerMap},
    context::Context,
    contract::{Change, DispatchPolicy},
};

/// Gives each consumer a message in turn, and looks at nothing else: not even prefetch limits.
///
/// A consumer that joins or resumes goes to the back of the line.
#[derive(Clone, Debug, Default)]
pub struct RoundRobin {
    next: Option<ConsumerId>,
    ring: ConsumerMap<Neighbours>,
}

#[derive(Clone, Copy, Debug)]
struct Neighbours {
    before: ConsumerId,
    after: ConsumerId,
}

impl RoundRobin {
    fn neighbours(&mut self, consumer: ConsumerId) -> &mut Neighbours {
        self.ring.get_mut(consumer).expect("the ring links only its members")
    }

    fn enter(&mut self, consumer: ConsumerId) {
        if self.ring.get(consumer).is_some() {
            return;
        }
        self.ring.insert(consumer, Neighbours { before: consumer, after: consumer });
        let after = *self.next.get_or_insert(consumer);
        let before = self.neighbours(after).before;
        self.link(before, consumer);
        self.link(consumer, after);
    }

    fn leave(&mut self, consumer: ConsumerId) {
        let Some(Neighbours { before, after }) = self.ring.remove(consumer) else { return };
        if after == consumer {
            self.next = None;
            return;
        }
        self.link(before, after);
        if self.next == Some(consumer) {
            self.next = Some(after);
        }
    }

    fn link(&mut self, before: ConsumerId, after: ConsumerId) {
        self.neighbours(before).after = after;
        self.neighbours(after).before = before;
    }
}

impl DispatchPolicy for RoundRobin {
    #[inline]
    fn update(&mut self, consumer: ConsumerId, change: Change, _: &mut Context<'_>) {
        match change {
            Change::Joined | Change::Resumed => self.enter(consumer),
            Change::Left | Change::Paused => self.leave(consumer),
            _ => {}
        }
    }

    #[inline]
    fn pick(&mut self, _: &mut Context<'_>) -> Option<ConsumerId> {
        let consumer = self.next?;
        self.next = Some(self.neighbours(consumer).after);
        Some(consumer)
    }
}
