//! Backlogs, and the workers that share them.

use std::f64::consts::TAU;
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;

#[derive(Clone, Debug)]
pub(super) struct Load {
    /// How long each job takes a worker whose slowness is 1.
    pub(super) jobs: Vec<Duration>,
    /// One for each worker.
    pub(super) slowness: Vec<f64>,
    /// What the first worker's slowness is multiplied by once half the jobs are done.
    pub(super) change: f64,
    /// How many jobs each worker runs at once.
    pub(super) concurrency: u16,
    pub(super) round_trip: Duration,
    pub(super) habit: Habit,
}

/// When a client that is not a `Worker` acks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Habit {
    AcksEach,
    /// Only when this many jobs are done.
    AcksEvery(usize),
    /// Each job but its first so many, which it keeps.
    Keeps(usize),
}

impl Load {
    /// Equal, nearby workers that run one job at a time.
    pub(super) fn new(jobs: Vec<Duration>, workers: usize) -> Self {
        let (slowness, habit) = (vec![1.0; workers], Habit::AcksEach);
        Self { jobs, slowness, change: 1.0, concurrency: 1, round_trip: millis(1.0), habit }
    }

    pub(super) fn round_trip(self, milliseconds: f64) -> Self {
        Self { round_trip: millis(milliseconds), ..self }
    }

    /// Makes the last worker this many times slower.
    pub(super) fn straggler(mut self, slowness: f64) -> Self {
        self.slowness.pop();
        self.slowness.push(slowness);
        self
    }

    /// A load with anything from tiny jobs far away to long ones nearby.
    pub(super) fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let workers = rng.usize(2..=8);
        let concurrency = [1, 1, 4, 32][rng.usize(..4)];
        let jobs_per_slot = log_uniform(rng, 20.0..1000.0) as usize;
        let count = (jobs_per_slot * workers * usize::from(concurrency)).min(10_000);
        let (median, sigma) = (log_uniform(rng, 0.05..500.0), [0.0, 0.5, 1.0][rng.usize(..3)]);
        let load = Self { concurrency, ..Self::new(varied(count, median, sigma, rng), workers) };
        let slowness = if rng.bool() { log_uniform(rng, 2.0..50.0) } else { 1.0 };
        load.straggler(slowness).round_trip(log_uniform(rng, 0.1..50.0))
    }
}

/// Six loads, on which every fixed prefetch is wrong at least once.
pub(super) fn standard() -> [(&'static str, Load); 6] {
    let heavy_tail = varied(1000, 50.0, 1.5, &mut Rng::with_seed(1));
    [
        ("tiny jobs", Load::new(equal(40_000, 0.02), 4)),
        ("far away", Load::new(equal(20_000, 1.0), 4).round_trip(50.0)),
        ("fast and slow", Load::new(equal(50, 20.0), 2).straggler(10.0).round_trip(0.2)),
        ("a straggler", Load::new(equal(4000, 1.0), 8).straggler(50.0)),
        ("heavy tail", Load::new(heavy_tail, 8)),
        ("concurrent", Load { concurrency: 32, ..Load::new(equal(5000, 50.0), 4) }),
    ]
}

pub(super) fn equal(count: usize, milliseconds: f64) -> Vec<Duration> {
    vec![millis(milliseconds); count]
}

/// Log-normal job times, with a median in milliseconds.
pub(super) fn varied(count: usize, median: f64, sigma: f64, rng: &mut Rng) -> Vec<Duration> {
    let mut normal = || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    (0..count).map(|_| millis(median * (sigma * normal()).exp())).collect()
}

fn log_uniform(rng: &mut Rng, range: Range<f64>) -> f64 {
    range.start * (range.end / range.start).powf(rng.f64())
}

fn millis(milliseconds: f64) -> Duration {
    Duration::from_secs_f64(milliseconds / 1000.0)
}
