//! The policy's quality on shortened loads. Virtual time makes these exact.

use std::time::Duration;

use fastrand::Rng;

use super::comparison::{Comparison, SETTINGS};
use super::load::{Habit, Load, equal, varied};
use super::shop::{Setting, finishing_time};

#[track_caller]
fn assert_near_the_best_prefetch(load: &Load) {
    let comparison = Comparison::in_virtual_time(load).unwrap();
    assert!(!(0..SETTINGS.len()).any(|column| comparison.misses(column)), "{comparison:?}");
}

#[test]
fn far_workers_are_kept_busy() {
    assert_near_the_best_prefetch(&Load::new(equal(1500, 1.0), 2).round_trip(30.0));
}

#[test]
fn slow_workers_and_long_jobs_hold_nobody_up() {
    assert_near_the_best_prefetch(&Load::new(equal(50, 20.0), 2).straggler(10.0));
    assert_near_the_best_prefetch(&Load::new(equal(500, 1.0), 4).straggler(50.0));
    assert_near_the_best_prefetch(&Load::new(varied(500, 50.0, 1.5, &mut Rng::with_seed(1)), 4));
}

#[test]
fn a_long_first_job_is_judged_by_what_the_others_take() {
    assert_near_the_best_prefetch(&Load::new(equal(200, 1000.0), 4).straggler(10.0));
}

#[test]
fn concurrency_is_found() {
    assert_near_the_best_prefetch(&Load { concurrency: 16, ..Load::new(equal(1000, 50.0), 2) });
}

#[test]
fn a_change_of_speed_is_followed() {
    for change in [10.0, 0.1] {
        let steady = Load::new(varied(500, 5.0, 0.1, &mut Rng::with_seed(2)), 3).round_trip(5.0);
        assert_near_the_best_prefetch(&Load { change, ..steady });
    }
}

#[test]
fn batched_acks_and_long_holds_cost_seconds_once() {
    for habit in [Habit::AcksEvery(10), Habit::AcksEvery(100), Habit::Keeps(5)] {
        for (jobs, workers) in [(300, 1), (300, 2), (2000, 8)] {
            let load = Load { habit, ..Load::new(equal(jobs, 1.0), workers) };
            let time = finishing_time(&load, Setting::Adaptive).unwrap();
            assert!(time < Duration::from_secs(6), "{habit:?}, {workers} workers: {time:?}");
        }
    }
}

#[test]
fn a_worker_that_is_stuck_gives_back_what_it_has_not_started() {
    let mut load = Load::new(equal(400, 1.0), 2).round_trip(20.0);
    load.jobs[200] = Duration::from_secs(1);
    let [stock, worker] =
        [Setting::Adaptive, Setting::Worker].map(|setting| finishing_time(&load, setting).unwrap());
    assert!(worker + Duration::from_millis(10) < stock, "{worker:?} against {stock:?}");
}
