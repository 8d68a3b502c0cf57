//! The part that every wrapping policy needs.

use super::{
    consumer_map::{ConsumerId, ConsumerMap},
    context::Context,
    contract::{Change, DispatchPolicy},
};

/// Holds consumers back from an inner policy. It is the makings of a policy that wraps another.
///
/// The inner policy sees a consumer as paused while it is held here, paused from outside, or both.
#[derive(Clone, Debug, Default)]
pub struct Gate<P> {
    inner: P,
    consumers: ConsumerMap<Barriers>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Barriers {
    held: bool,
    paused: bool,
}

impl<P: DispatchPolicy> Gate<P> {
    /// A gate in front of `inner`.
    pub fn new(inner: P) -> Self {
        Self { inner, consumers: ConsumerMap::default() }
    }

    /// Hides `consumer` from the inner policy.
    #[inline]
    pub fn hold(&mut self, consumer: ConsumerId, cx: &mut Context<'_>) {
        self.change(consumer, cx, |barriers| barriers.held = true);
    }

    /// Undoes [`hold`](Self::hold).
    #[inline]
    pub fn release(&mut self, consumer: ConsumerId, cx: &mut Context<'_>) {
        self.change(consumer, cx, |barriers| barriers.held = false);
    }

    /// The inner policy's first pick that `admit` accepts. Each one that it refuses is held.
    #[inline]
    pub fn pick_where(
        &mut self,
        cx: &mut Context<'_>,
        mut admit: impl FnMut(ConsumerId, &mut Context<'_>) -> bool,
    ) -> Option<ConsumerId> {
        loop {
            let consumer = self.inner.pick(cx)?;
            let barriers = self.consumers.get(consumer);
            assert_eq!(
                barriers,
                Some(&Barriers::default()),
                "a policy picked a consumer that is out"
            );
            if admit(consumer, cx) {
                return Some(consumer);
            }
            self.hold(consumer, cx);
        }
    }

    #[inline]
    fn change(&mut self, consumer: ConsumerId, cx: &mut Context<'_>, change: fn(&mut Barriers)) {
        let Some(barriers) = self.consumers.get_mut(consumer) else { return };
        let was_open = *barriers == Barriers::default();
        change(barriers);
        match (was_open, *barriers == Barriers::default()) {
            (true, false) => self.inner.update(consumer, Change::Paused, cx),
            (false, true) => self.inner.update(consumer, Change::Resumed, cx),
            _ => {}
        }
    }
}

impl<P: DispatchPolicy> DispatchPolicy for Gate<P> {
    #[inline]
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>) {
        match change {
            Change::Paused => return self.change(consumer, cx, |barriers| barriers.paused = true),
            Change::Resumed => {
                return self.change(consumer, cx, |barriers| barriers.paused = false);
            }
            Change::Joined => self.consumers.insert(consumer, Barriers::default()),
            Change::Left => _ = self.consumers.remove(consumer),
            _ => {}
        }
        self.inner.update(consumer, change, cx);
    }

    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        self.pick_where(cx, |_, _| true)
    }

    fn woken(&mut self, cx: &mut Context<'_>) {
        self.inner.woken(cx);
    }
}
