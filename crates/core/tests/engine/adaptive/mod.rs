//! `Adaptive` against the best fixed prefetch. `cargo xtask bench dispatch` has the full-size loads.

mod shop;

use std::time::Duration;

use fairlane_core::{
    Table,
    protocol::arguments::{CONCURRENCY, DISPATCH},
};
use shop::{Habit, Load, Setting, run};

use crate::rig::Rig;

const FIXED: [u16; 6] = [1, 4, 16, 64, 250, 1000];

/// Log-normal job times with this median, in milliseconds.
fn jobs(count: usize, median: f64, sigma: f64, seed: u64) -> Vec<Duration> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut normal =
        || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    (0..count)
        .map(|_| Duration::from_secs_f64(median / 1000.0 * (sigma * normal()).exp()))
        .collect()
}

fn load(jobs: Vec<Duration>, slowness: &[f64], concurrency: usize, round_trip_ms: f64) -> Load {
    let round_trip = Duration::from_secs_f64(round_trip_ms / 1000.0);
    Load {
        jobs,
        slowness: slowness.into(),
        concurrency,
        round_trip,
        later_slowness: None,
        habit: Habit::AcksEach,
    }
}

/// The project's six loads, the long ones shortened.
fn standard_loads() -> [Load; 6] {
    let straggler = [50.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];
    [
        load(jobs(5000, 0.02, 0.0, 1), &[1.0; 2], 1, 1.0),
        load(jobs(3000, 1.0, 0.0, 1), &[1.0; 2], 1, 50.0),
        load(jobs(50, 20.0, 0.0, 1), &[1.0, 10.0], 1, 0.2),
        load(jobs(1000, 1.0, 0.0, 1), &straggler, 1, 1.0),
        load(jobs(1000, 50.0, 1.5, 1), &[1.0; 8], 1, 1.0),
        load(jobs(2000, 50.0, 0.0, 1), &[1.0; 2], 32, 1.0),
    ]
}

#[track_caller]
fn assert_near_the_best_prefetch(load: &Load) {
    let seconds = |setting| run(load, setting).finished.as_secs_f64();
    let best = FIXED
        .map(|prefetch| seconds(Setting::Prefetch(prefetch)))
        .into_iter()
        .fold(f64::MAX, f64::min);
    let (stock, worker) = (seconds(Setting::Adaptive) / best, seconds(Setting::Worker) / best);
    assert!(
        stock <= 1.25 && worker <= 1.1,
        "{stock:.2} and {worker:.2} with {} jobs",
        load.jobs.len()
    );
}

#[test]
fn one_setting_is_near_the_best_fixed_prefetch_on_every_load() {
    standard_loads().iter().for_each(assert_near_the_best_prefetch);
}

#[test]
fn it_follows_a_worker_whose_speed_changes() {
    for later_slowness in [Some(10.0), Some(0.1)] {
        for concurrency in [1, 8] {
            let steady = load(jobs(1000, 5.0, 0.1, 2), &[1.0; 3], concurrency, 5.0);
            assert_near_the_best_prefetch(&Load { later_slowness, ..steady });
        }
    }
}

#[test]
fn a_nearby_worker_holds_one_job_and_a_spare() {
    let outcome = run(&load(jobs(500, 20.0, 0.0, 1), &[1.0, 2.0, 10.0], 1, 0.2), Setting::Adaptive);
    assert_eq!(outcome.most_held, [2, 2, 2]);
}

#[test]
fn a_clients_prefetch_is_a_ceiling() {
    let mut rig = Rig::new(Table::new().with(DISPATCH, "adaptive"));
    let worker = rig.worker(3);
    rig.publish(1..=9);
    rig.expect(worker, ["1"]);
    rig.advance(Duration::from_secs(60));
    rig.expect(worker, ["2", "3"]);
}

#[test]
fn a_worker_leaves_the_other_consumers_of_its_queue_as_they_were() {
    let mut rig = Rig::new(Table::new());
    let plain = rig.worker(4);
    let worker = rig.worker_with(100, Table::new().with(CONCURRENCY, 2));
    rig.publish(1..=9);
    rig.expect(plain, ["1", "3", "5", "6"]);
    rig.expect(worker, ["2", "4"]);
}

#[test]
fn batched_acks_and_long_holds_cost_seconds_once_and_stall_nothing() {
    for habit in [Habit::AcksEvery(10), Habit::AcksEvery(100), Habit::AcksWhenIdle, Habit::Keeps(5)]
    {
        for workers in [1, 2] {
            let load = Load { habit, ..load(jobs(2000, 1.0, 0.1, 1), &vec![1.0; workers], 1, 1.0) };
            let finished = run(&load, Setting::Adaptive).finished;
            assert!(finished < Duration::from_secs(6), "{habit:?} took {finished:?}");
        }
    }
}

#[test]
fn a_worker_that_is_stuck_gives_back_what_it_has_not_started() {
    let mut times = jobs(400, 1.0, 0.0, 1);
    times[200] = Duration::from_secs(1);
    let load = load(times, &[1.0; 2], 1, 20.0);
    let [stock, worker] =
        [Setting::Adaptive, Setting::Worker].map(|setting| run(&load, setting).finished);
    assert!(worker + Duration::from_millis(10) < stock, "{worker:?} against {stock:?}");
}
