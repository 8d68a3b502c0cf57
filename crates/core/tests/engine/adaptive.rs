//! `Adaptive`'s windows. Its finishing times are tested beside the `dispatch` benchmark.

use std::{collections::VecDeque, time::Duration};

use fairlane_core::{
    Table,
    protocol::{
        Verdict,
        arguments::{CONCURRENCY, DISPATCH},
    },
};

use crate::rig::{Rig, ms};

#[test]
fn a_nearby_worker_holds_one_job_and_a_spare() {
    let mut rig = Rig::new(Table::new().with(DISPATCH, "adaptive"));
    let worker = rig.worker(0);
    rig.publish_at_once(1..=200);
    let (mut held, mut most_held) = (VecDeque::new(), 0);
    for _ in 1..=200 {
        held.extend(rig.jobs(worker));
        most_held = most_held.max(held.len());
        rig.advance(ms(20));
        rig.settle(&held.pop_front().unwrap(), Verdict::Ack);
    }
    assert_eq!(most_held, 2);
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
