//! Windows that need no tuning.

mod crew;
mod member;
mod pace;
mod window;

use crew::{Crew, SAMPLE};

use super::{
    consumer_map::ConsumerId,
    context::Context,
    contract::{Change, DispatchPolicy},
    gate::Gate,
    round_robin::RoundRobin,
};

/// Gives each consumer the smallest window that keeps it busy, and no more of a backlog's tail than
/// it can finish with the rest. Among those that pass, `P` picks.
///
/// It works from send and ack times alone, so it suits stock clients. A consumer that falls silent
/// is slowly offered more, in case it acks in batches or holds some messages for long. One that
/// says its concurrency starts at that, and one that can give jobs back is asked to when another
/// is idle.
///
/// A queue chooses it with `x-dispatch` = `adaptive`, which also makes clients' own prefetch limits
/// hold.
#[derive(Clone, Debug, Default)]
pub struct Adaptive<P = RoundRobin> {
    gate: Gate<P>,
    crew: Crew,
    only_on_request: bool,
}

impl<P: DispatchPolicy> Adaptive<P> {
    /// Wraps `inner`.
    pub fn new(inner: P) -> Self {
        Self { gate: Gate::new(inner), crew: Crew::default(), only_on_request: false }
    }

    /// Holds back only the consumers that say their concurrency. A queue that names no policy
    /// changes to this when the first of them joins.
    #[must_use]
    pub fn only_on_request(self) -> Self {
        Self { only_on_request: true, ..self }
    }

    fn pick_admitted(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        self.gate.pick_where(cx, |consumer, cx| {
            (self.only_on_request && cx.consumer(consumer).concurrency.is_none())
                || self.crew.admit(consumer, cx)
        })
    }
}

impl<P: DispatchPolicy> DispatchPolicy for Adaptive<P> {
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>) {
        self.gate.update(consumer, change, cx);
        self.crew.update(consumer, change, cx);
        if let Change::Settled { .. } = change {
            self.gate.release(consumer, cx);
        }
    }

    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        self.pick_admitted(cx).or_else(|| {
            // The backlog may have grown since these were passed over.
            for _ in 0..self.crew.bench_len().min(SAMPLE) {
                self.gate.release(self.crew.unbench()?, cx);
            }
            self.pick_admitted(cx)
        })
    }

    fn woken(&mut self, cx: &mut Context<'_>) {
        while let Some(consumer) = self.crew.next_alarm(cx) {
            self.gate.release(consumer, cx);
        }
        self.crew.reclaim(cx);
        self.gate.woken(cx);
    }
}
