//! Deliveries that stay unsettled for too long.

use fairlane_core::{
    Table,
    delivery::{Death, Exit},
    engine::ConnectionId,
    protocol::{
        Event, Notice, Request, Verdict,
        arguments::{ACK_TIMEOUT, CONSUMER_TIMEOUT, REPORTS_STARTS},
    },
};

use crate::rig::{Job, Rig, bodies, ms, to_dead};

fn extend(rig: &mut Rig, job: &Job, millis: u64) {
    rig.send(job.worker, Request::Extend { channel: 1, tag: job.tag, by: ms(millis) });
}

fn reclaims(rig: &mut Rig, worker: ConnectionId) -> usize {
    let is_reclaim = |event: &Event| matches!(event, Event::Notice { notice, .. } if matches!(**notice, Notice::Reclaim { .. }));
    rig.take(worker, |event| is_reclaim(event).then_some(())).len()
}

#[test]
fn a_hung_worker_loses_one_job_on_time_and_gets_no_more_until_it_settles() {
    let mut rig = Rig::new(to_dead().with(ACK_TIMEOUT, 100));
    let worker = rig.worker(1);
    rig.publish(1..=3);
    let [overdue] = rig.expect(worker, ["1"]);
    rig.advance(ms(99));
    assert_eq!(rig.ready("dead"), 0);
    rig.advance(ms(1));
    assert_eq!(rig.drain("dead")[0].reason(), "timeout");
    rig.advance(ms(10_000));
    rig.expect(worker, []);
    rig.settle(&overdue, Verdict::Fail);
    rig.expect(worker, ["2"]);
    assert_eq!(rig.ready("jobs"), 1);
}

#[test]
fn without_a_target_a_timed_out_message_is_discarded_and_counted() {
    let mut rig = Rig::new(Table::new().with(ACK_TIMEOUT, 100));
    rig.worker(0);
    rig.publish([1]);
    rig.advance(ms(100));
    assert_eq!(rig.engine.counts().exited(Exit::Discarded(Death::Timeout)), 1);
}

#[test]
fn a_late_ack_never_touches_the_redelivered_copy() {
    let mut rig = Rig::new(Table::new().with(CONSUMER_TIMEOUT, 100));
    let (slow, other) = (rig.worker(0), rig.worker(0));
    rig.publish([1]);
    let [late] = rig.expect(slow, ["1"]);
    rig.advance(ms(100));
    assert!(rig.expect(other, ["1"])[0].redelivered);
    rig.settle(&late, Verdict::Ack);
    rig.disconnect(other);
    rig.expect(slow, ["1"]);
}

#[test]
fn a_consumers_own_timeout_replaces_the_queues_and_the_earlier_kind_wins() {
    let mut rig = Rig::new(to_dead().with(CONSUMER_TIMEOUT, 10).with(ACK_TIMEOUT, 500));
    rig.worker_with(0, Table::new().with(CONSUMER_TIMEOUT, 200));
    rig.publish([1]);
    rig.advance(ms(199));
    assert_eq!(rig.ready("jobs"), 0);
    rig.advance(ms(1000));
    assert_eq!((rig.ready("jobs"), rig.ready("dead")), (1, 0));
}

#[test]
fn time_in_a_buffer_is_not_held_against_a_job() {
    let mut rig = Rig::new(to_dead().with(ACK_TIMEOUT, 100));
    let worker = rig.worker_with(0, Table::new().with(REPORTS_STARTS, true));
    rig.publish(0..10);
    for job in rig.jobs(worker) {
        extend(&mut rig, &job, 100);
        rig.advance(ms(90));
        extend(&mut rig, &job, 100);
        rig.advance(ms(90));
        rig.settle(&job, Verdict::Ack);
    }
    assert_eq!(rig.engine.counts().exited(Exit::Acked), 10);
    assert_eq!(reclaims(&mut rig, worker), 0);
}

#[test]
fn a_frozen_workers_buffer_is_asked_back_and_then_taken_back_unharmed() {
    let mut rig = Rig::new(to_dead().with(ACK_TIMEOUT, 100));
    let frozen = rig.worker_with(0, Table::new().with(REPORTS_STARTS, true));
    rig.publish(1..=3);
    let [started, ..] = rig.expect(frozen, ["1", "2", "3"]);
    extend(&mut rig, &started, 100);
    rig.advance(ms(100));
    assert_eq!(reclaims(&mut rig, frozen), 1);
    rig.advance(ms(100));
    assert_eq!(bodies(&rig.drain("dead")), ["1"]);
    assert_eq!(bodies(&rig.drain("jobs")), ["2", "3"]);
}
