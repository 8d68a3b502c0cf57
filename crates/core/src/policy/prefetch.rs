//! The two limits that `basic.qos` sets.
//!
//! A full consumer is noticed only when its turn comes, as in RabbitMQ. So one ack costs the same
//! however many consumers share the limit.

use super::{
    consumer_map::ConsumerId,
    context::Context,
    contract::{Change, DispatchPolicy},
    gate::Gate,
    round_robin::RoundRobin,
};

/// Passes over a consumer that is at its own prefetch limit, and otherwise does as `P` says.
#[derive(Clone, Debug, Default)]
pub struct PerConsumerPrefetch<P = RoundRobin>(Gate<P>);

impl<P: DispatchPolicy> PerConsumerPrefetch<P> {
    /// Wraps `inner`.
    pub fn new(inner: P) -> Self {
        Self(Gate::new(inner))
    }
}

impl<P: DispatchPolicy> DispatchPolicy for PerConsumerPrefetch<P> {
    #[inline]
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>) {
        self.0.update(consumer, change, cx);
        if let Change::Settled { .. } = change {
            self.0.release(consumer, cx);
        }
    }

    #[inline]
    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        self.0.pick_where(cx, |consumer, cx| !cx.consumer(consumer).is_full())
    }

    fn woken(&mut self, cx: &mut Context<'_>) {
        self.0.woken(cx);
    }
}

/// Passes over all consumers of a channel that is at its prefetch limit, whatever their queues,
/// and otherwise does as `P` says.
#[derive(Clone, Debug, Default)]
pub struct PerChannelGlobalPrefetch<P = RoundRobin>(Gate<P>);

impl<P: DispatchPolicy> PerChannelGlobalPrefetch<P> {
    /// Wraps `inner`.
    pub fn new(inner: P) -> Self {
        Self(Gate::new(inner))
    }
}

impl<P: DispatchPolicy> DispatchPolicy for PerChannelGlobalPrefetch<P> {
    #[inline]
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>) {
        self.0.update(consumer, change, cx);
        if change == Change::ChannelFreed {
            self.0.release(consumer, cx);
        }
    }

    #[inline]
    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        self.0.pick_where(cx, |consumer, cx| {
            let full = cx.channel(consumer).is_full();
            if full {
                cx.wait_for_channel(consumer);
            }
            !full
        })
    }

    fn woken(&mut self, cx: &mut Context<'_>) {
        self.0.woken(cx);
    }
}
