//! The smallest window that keeps one consumer busy, from its send and ack times. Times are seconds.
//!
//! Each ack gives a lower bound on how many deliveries the consumer can use at once: its ack rate
//! times its unloaded latency (Little's law), plus the older deliveries that this one overtook.
//! The window is the largest recent bound and some headroom, so it grows while it is the limit and
//! stops when deliveries begin to queue in the client.

use std::collections::VecDeque;

use crate::{Time, policy::context::ConsumerState};

/// The window as a multiple of the need: while that is rising, and once it has settled.
const GROWING_GAIN: f64 = 3.0;
const SETTLED_GAIN: f64 = 1.3;
/// The rise in need or rate that counts as one.
const RISE: f64 = 1.15;
/// The rounds without a rise after which the need has settled.
const FLAT_ROUNDS: u32 = 2;
/// The rounds between measurements of the unloaded latency, each of which halves one round.
const PERIOD_ROUNDS: u32 = 32;
/// The acks that such a measurement takes. With fewer, varied job times would pass for concurrency.
const RENEWAL_ACKS: u32 = 24;
/// A latency less the handshake's round trip is a rough job time, and is not believed below this.
const MIN_JOB_TIME: f64 = 100e-6;

/// The longest that a job with this latency can have run.
pub(super) fn job_time(latency: f64, client: &ConsumerState) -> f64 {
    (latency - client.round_trip.as_secs_f64()).max(MIN_JOB_TIME)
}

#[derive(Clone, Copy, Debug)]
struct Sent {
    at: Time,
    acks_before: u64,
}

/// The shortest latency since the last probe.
#[derive(Clone, Copy, Debug, Default)]
struct Shortest {
    known: Option<f64>,
    /// The one that will replace it, and how many more acks that needs to be believed.
    successor: Option<(f64, u32)>,
}

impl Shortest {
    fn renew(&mut self) {
        self.successor = Some((f64::INFINITY, RENEWAL_ACKS));
    }

    fn record(&mut self, latency: f64) -> f64 {
        self.successor = self.successor.map(|(shortest, acks)| (shortest.min(latency), acks - 1));
        let renewed = self.successor.take_if(|(_, acks)| *acks == 0).map(|(shortest, _)| shortest);
        *self.known.insert(renewed.or(self.known).map_or(latency, |known| known.min(latency)))
    }
}

/// What one ack showed.
#[derive(Clone, Copy, Debug, Default)]
struct Evidence {
    rate: f64,
    unloaded: f64,
    overtaken: f64,
}

impl Evidence {
    /// A shorter latency since then shows that it had queued in the client after all.
    fn need(&self, unloaded: f64) -> f64 {
        self.rate * self.unloaded.min(unloaded) + self.overtaken
    }
}

/// The best figures of one period.
#[derive(Clone, Copy, Debug, Default)]
struct Peaks {
    evidence: Evidence,
    rate: f64,
    burst: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Window {
    /// The unacked deliveries, oldest first.
    sent: VecDeque<Sent>,
    acks: u64,
    unloaded: Shortest,
    /// Acks that came together, and when.
    burst: (Time, u32),
    /// The burst that it has been seen to need, because it acks in batches.
    batch: u32,
    this_period: Peaks,
    last_period: Peaks,
    /// A round ends with the ack of something sent since it started.
    round_started: Time,
    round: u32,
    rate_to_beat: f64,
    need_to_beat: f64,
    flat_rounds: u32,
    /// The window is halved for this round, so that nothing queues in the client.
    probing: bool,
}

impl Window {
    pub(super) fn unloaded_latency(&self) -> f64 {
        self.unloaded.known.unwrap_or_default()
    }

    /// How many deliveries it has been seen to ack at once.
    pub(super) fn batch(&self) -> u32 {
        self.batch
    }

    /// How many deliveries the consumer can use at once, those on the wire included.
    pub(super) fn need(&self) -> f64 {
        let needs = [self.this_period, self.last_period]
            .map(|peaks| peaks.evidence.need(self.unloaded_latency()));
        needs[0].max(needs[1]).max(self.batch.max(1).into())
    }

    pub(super) fn size(&self) -> f64 {
        let need = self.need();
        if self.acks == 0 || self.probing {
            return (need / 2.0).ceil().max(self.batch.into());
        }
        // A worker that has shown no concurrency is offered one spare job, and not two.
        let is_growing = self.flat_rounds < FLAT_ROUNDS && need >= 1.5;
        (need * if is_growing { GROWING_GAIN } else { SETTLED_GAIN }).max(need + 1.0).round()
    }

    pub(super) fn sent(&mut self, now: Time) {
        self.sent.push_back(Sent { at: now, acks_before: self.acks });
    }

    /// Forgets a delivery. Returns it with the number of older ones that are still unacked.
    fn take(&mut self, sent_at: Time) -> Option<(Sent, usize)> {
        let is_older = |sent: &Sent| sent.at < sent_at;
        let older =
            if is_older(self.sent.front()?) { self.sent.partition_point(is_older) } else { 0 };
        self.sent.get(older).filter(|sent| sent.at == sent_at)?;
        Some((self.sent.remove(older)?, older))
    }

    pub(super) fn given_back(&mut self, sent_at: Time) {
        self.take(sent_at);
    }

    /// `starved` says that the ack came only once the window had been exceeded.
    pub(super) fn acked(
        &mut self,
        sent_at: Time,
        now: Time,
        client: &ConsumerState,
        starved: bool,
    ) {
        let Some((sent, overtaken)) = self.take(sent_at) else { return };
        let latency = now.since(sent_at).as_secs_f64().max(1e-9);
        self.acks += 1;
        let ends_round = sent_at >= self.round_started;
        if self.probing && ends_round {
            self.probing = false;
            self.unloaded.renew();
        }
        let is_far_quicker = latency * RISE < self.unloaded_latency();
        let unloaded = self.unloaded.record(latency);
        let rate = (self.acks - sent.acks_before) as f64 / latency;
        let mut evidence = Evidence { rate, unloaded, overtaken: overtaken as f64 };
        if is_far_quicker {
            // Job times vary, so this one may have queued as well, behind others as quick.
            evidence.rate = 1.0 / latency;
        } else if self.acks == 1 {
            // The rate that it would reach if it never waited for the wire.
            let slots = f64::from(client.concurrency.unwrap_or(1));
            evidence.rate = rate.max(slots / job_time(latency, client));
        }

        self.burst = (now, if self.burst.0 == now { self.burst.1 + 1 } else { 1 });
        // A client that acks all it has at once always looks like a batch. Believe it while it pays.
        if starved || rate > self.rate_to_beat {
            self.batch = self.batch.max(self.burst.1);
        }
        let peaks = &mut self.this_period;
        (peaks.rate, peaks.burst) = (peaks.rate.max(rate), peaks.burst.max(self.burst.1));
        if evidence.need(unloaded) > peaks.evidence.need(unloaded) {
            peaks.evidence = evidence;
        }
        if self.need() > self.need_to_beat {
            (self.flat_rounds, self.need_to_beat) = (0, self.need() * RISE);
        } else if ends_round {
            self.flat_rounds = self.flat_rounds.saturating_add(1);
        }
        if ends_round {
            self.end_round(now);
        }
    }

    fn end_round(&mut self, now: Time) {
        self.round_started = now;
        self.round += 1;
        self.rate_to_beat = self.this_period.rate.max(self.last_period.rate) * RISE;
        if self.round == PERIOD_ROUNDS {
            self.last_period = std::mem::take(&mut self.this_period);
            self.batch = self.batch.min(self.last_period.burst);
            (self.round, self.probing, self.need_to_beat) = (0, true, self.need() * RISE);
        }
    }
}
