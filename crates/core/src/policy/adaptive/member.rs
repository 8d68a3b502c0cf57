//! What is known of one consumer, and what follows from it. Times are seconds.

use std::time::Duration;

use super::{
    pace::Pace,
    window::{Window, job_time},
};
use crate::{Time, policy::context::ConsumerState};

/// How long a consumer may be silent before it is thought to be waiting for more, as one that acks
/// in batches does: before its first ack, and at the least after it.
const FIRST_PATIENCE: f64 = 0.4;
const MIN_PATIENCE: f64 = 0.05;
/// Otherwise it may be silent for this many times as long as its window takes.
const PATIENCE_FACTOR: f64 = 4.0;
/// The most that silence alone doubles a window to.
const MAX_STRETCH: f64 = 1024.0;
/// The largest batch that a scout looks for in a small backlog.
const MAX_SCOUTED_BATCH: f64 = 128.0;
/// The job time that is assumed, until its first ack, of a worker that can give jobs back.
const ASSUMED_JOB_TIME: f64 = 500e-6;
/// A job beyond a consumer's need is a bet on its speed, and is placed only at these odds.
const SPARE_JOB_MARGIN: f64 = 2.0;

/// The work of some consumers, for projecting when they would finish.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Work {
    pub(super) rate: f64,
    /// What they hold, or could run at once if that is more.
    pub(super) jobs: f64,
    /// How many of them have a known rate.
    pub(super) workers: f64,
    /// How many of them could start another job now.
    pub(super) idle: f64,
}

impl Work {
    pub(super) fn plus(self, other: Self, times: f64) -> Self {
        Self {
            rate: self.rate + other.rate * times,
            jobs: self.jobs + other.jobs * times,
            workers: self.workers + other.workers * times,
            idle: self.idle + other.idle * times,
        }
    }
}

/// What a queue's other consumers mean for one that is silent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rivals {
    /// The backlog for each of them.
    pub(super) share: f64,
    /// What a job takes them, or 0 if that is not known.
    pub(super) job_time: f64,
    /// None has acked, so this one is trusted with a whole share, in case they all wait for a batch.
    pub(super) need_a_scout: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Member {
    pub(super) state: ConsumerState,
    window: Window,
    pace: Pace,
    /// Its last ack, or when it got a job while it had none.
    heard_from: Time,
    /// It has been sent more than its window, because it was silent.
    stretched_at: Option<Time>,
    /// How many it acked at once to end such a silence, for as long as it goes on batching.
    pub(super) awaited_batch: u32,
    pub(super) paused: bool,
    /// Its part of the queue's total.
    pub(super) counted: Work,
    pub(super) alarm: Option<Time>,
    pub(super) benched: bool,
    /// It has waited long enough for faster workers, and gets the next job.
    pub(super) insists: bool,
    pub(super) listed_as_buffering: bool,
    pub(super) next_reclaim: Option<Time>,
}

impl Member {
    pub(super) fn new(now: Time) -> Self {
        Self { heard_from: now, ..Self::default() }
    }

    pub(super) fn sent(&mut self, now: Time) {
        if self.state.unacked == 1 {
            self.heard_from = now;
        }
        if self.held() > self.window() && self.silence(now) >= self.patience() {
            self.stretched_at = Some(self.heard_from);
        }
        self.insists = false;
        self.window.sent(now);
    }

    pub(super) fn settled(&mut self, sent_at: Time, worked: bool, now: Time) {
        if !worked {
            return self.window.given_back(sent_at);
        }
        // All the acks that end a silence come at one instant.
        self.stretched_at =
            self.stretched_at.filter(|since| *since == self.heard_from).map(|_| now);
        let starved = self.stretched_at.is_some();
        self.stretched_at.take_if(|_| self.state.unacked == 0);
        self.window.acked(sent_at, now, &self.state, starved);
        let batch = self.window.batch();
        self.awaited_batch = if starved { batch } else { self.awaited_batch.min(batch) };
        // Time spent waiting for the wire says nothing of its speed.
        let longest = job_time(now.since(sent_at).as_secs_f64(), &self.state);
        let gap = now.since(self.heard_from).as_secs_f64().min(longest);
        self.pace.record(gap, self.window.unloaded_latency());
        self.heard_from = now;
    }

    fn is_unheard(&self) -> bool {
        self.pace.rate().is_none()
    }

    /// Whether it holds too few to ack: fewer than it has waited for before or, if it has never
    /// acked, than `others` have.
    pub(super) fn is_short_of_batch(&self, others: u32, now: Time) -> bool {
        let is_waiting = self.is_unheard() && self.silence(now) >= self.patience();
        let batch = if is_waiting { others } else { self.awaited_batch };
        batch > 1 && self.state.unacked < batch && self.state.concurrency.is_none()
    }

    fn held(&self) -> f64 {
        self.state.unacked.into()
    }

    /// The jobs that it is known to run at once.
    fn slots(&self) -> f64 {
        self.state.concurrency.map_or(1.0, f64::from)
    }

    fn window(&self) -> f64 {
        if self.is_unheard() && self.state.gives_back && self.state.concurrency.is_some() {
            let on_the_wire = (self.state.round_trip.as_secs_f64() / ASSUMED_JOB_TIME).floor();
            return self.slots() * (1.0 + on_the_wire);
        }
        self.window.size().max(self.slots())
    }

    fn silence(&self, now: Time) -> f64 {
        if self.state.unacked == 0 { 0.0 } else { now.since(self.heard_from).as_secs_f64() }
    }

    pub(super) fn patience(&self) -> f64 {
        let usual = self.pace.rate().map(|rate| self.window.need() / rate);
        let floor = PATIENCE_FACTOR * self.state.round_trip.as_secs_f64();
        usual.map_or(FIRST_PATIENCE, |usual| (PATIENCE_FACTOR * usual).max(MIN_PATIENCE)).max(floor)
    }

    pub(super) fn is_idle(&self) -> bool {
        self.held() < self.slots()
    }

    /// Whether it may hold one more.
    pub(super) fn has_room(&self, now: Time, rivals: Rivals) -> bool {
        let (held, window) = (self.held(), self.window());
        // One that has said its concurrency is working, and not waiting for a batch to fill.
        if held < window || self.state.concurrency.is_some() {
            return held < window;
        }
        // Silence may just be a long job, so the window doubles only up to a small share of the
        // backlog, and from there creeps by one a second.
        let silence = self.silence(now);
        let first_job = if self.is_unheard() { rivals.job_time } else { 0.0 };
        let patience = self.patience().max(PATIENCE_FACTOR * first_job);
        let scouted = if rivals.need_a_scout { rivals.share.min(MAX_SCOUTED_BATCH) } else { 0.0 };
        held < window * (silence / patience).floor().exp2()
            && held < (rivals.share / 3.0).clamp(scouted, MAX_STRETCH) + silence
    }

    /// Its rate, or less if it has been silent for longer than that rate would explain.
    pub(super) fn rate(&self, now: Time) -> Option<f64> {
        let silence = self.silence(now);
        let ceiling = (silence > 0.0).then(|| self.window.need().max(self.slots()) / silence);
        let prefetch =
            if self.state.prefetch == 0 { f64::INFINITY } else { self.state.prefetch.into() };
        match self.pace.rate().map(|rate| rate.min(prefetch / self.window.unloaded_latency())) {
            Some(rate) => Some(ceiling.map_or(rate, |ceiling| ceiling.min(rate))),
            None => ceiling.filter(|_| silence >= self.patience()),
        }
    }

    pub(super) fn work(&self, now: Time) -> Work {
        let idle = f64::from(u8::from(self.is_idle() && !self.paused));
        let is_out = self.paused && self.state.unacked == 0;
        let Some(rate) = self.rate(now).filter(|_| !is_out && !self.is_unheard()) else {
            return Work { idle, ..Work::default() };
        };
        let jobs = self.held().max(rate * self.window.unloaded_latency() - 1.0);
        Work { rate, jobs, workers: 1.0, idle }
    }

    /// If the `others` would finish the whole `backlog` before this one finished one more job,
    /// how long they would take.
    pub(super) fn outpaced_by(&self, others: Work, backlog: usize, now: Time) -> Option<Duration> {
        let rate = self.rate(now).filter(|_| others.workers > 0.5 && others.rate > 0.0)?;
        let own = ((self.held() + 1.0) / rate).max(self.window.unloaded_latency());
        // Jobs are whole, so the others finish later than their rates say. With one job each of
        // slack the best consumer always passes, and with a little more its near equals do.
        let slack = if self.state.unacked == 0 { 1.5 } else { 1.0 };
        let theirs = (backlog as f64 + others.jobs + slack * others.workers) / others.rate;
        let may_be_batching = self.awaited_batch > 1 && self.silence(now) >= self.patience();
        let is_spare = self.held() + 0.5 > self.window.need().max(self.slots()) && !may_be_batching;
        (own * if is_spare { SPARE_JOB_MARGIN } else { 1.0 } > theirs).then(|| seconds(theirs))
    }

    /// How many of its deliveries lie unstarted for longer than moving them would take.
    pub(super) fn surplus(&self, now: Time) -> f64 {
        let round_trip = self.state.round_trip.as_secs_f64();
        // No ack can have come sooner, however quick it is.
        if self.is_unheard() && self.silence(now) < 2.0 * round_trip {
            return 0.0;
        }
        let on_the_wire = self.rate(now).unwrap_or(0.0) * 2.0 * round_trip;
        (self.held() - self.slots() - on_the_wire).round()
    }

    pub(super) fn is_buffering(&self) -> bool {
        self.state.gives_back && self.held() > self.slots()
    }
}

pub(super) fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}
