//! Delays, backoff and the delivery limit.

use std::time::Duration;

use fairlane_core::{
    Table, Value,
    protocol::{Verdict, arguments::*},
};

use crate::rig::{Rig, bodies, message, ms, to_dead, with_header};

fn backoff(kind: &str) -> Table {
    Table::new()
        .with(DELAYED_RETRY_TYPE, kind)
        .with(DELAYED_RETRY_MIN, 100)
        .with(DELAYED_RETRY_MAX, 1000)
}

/// How long one job waits after each of `verdicts`.
fn waits(arguments: Table, verdicts: impl IntoIterator<Item = Verdict>) -> Vec<u128> {
    let mut rig = Rig::new(arguments);
    let worker = rig.worker(1);
    rig.publish(["job"]);
    let [mut job] = rig.expect(worker, ["job"]);
    let wait = |verdict| {
        let settled = rig.elapsed;
        rig.settle(&job, verdict);
        loop {
            if let Some(again) = rig.jobs(worker).pop() {
                job = again;
                return (rig.elapsed - settled).as_millis();
            }
            assert!(rig.elapsed < settled + Duration::from_secs(10), "the job never came back");
            rig.advance(ms(1));
        }
    };
    verdicts.into_iter().map(wait).collect()
}

#[test]
fn linear_backoff_is_min_times_attempts_up_to_max() {
    let expected: Vec<_> = (1..=12).map(|attempt| (100 * attempt).min(1000)).collect();
    assert_eq!(waits(backoff("all"), vec![Verdict::Fail; 12]), expected);
}

#[test]
fn exponential_backoff_doubles_with_jitter_between_min_and_max() {
    let waits =
        waits(backoff("all").with(DELAYED_RETRY_BACKOFF, "exponential"), vec![Verdict::Fail; 40]);
    let bounds = [100..=125, 150..=250, 300..=500, 600..=1000]
        .into_iter()
        .chain(std::iter::repeat(750..=1000));
    assert!(waits.iter().zip(bounds).all(|(wait, bounds)| bounds.contains(wait)), "{waits:?}");
    assert_ne!(waits[38], waits[39]);
}

#[test]
fn the_retry_type_says_which_requeues_wait_and_a_release_never_does() {
    let verdicts =
        || [Verdict::Release, Verdict::Fail, Verdict::Return, Verdict::RetryAfter(ms(7))];
    assert_eq!(waits(backoff("all"), verdicts()), [0, 100, 200, 7]);
    assert_eq!(waits(backoff("failed"), verdicts()), [0, 100, 0, 7]);
    assert_eq!(waits(backoff("returned"), verdicts()), [0, 0, 200, 7]);
    assert_eq!(waits(backoff("disabled"), verdicts()), [0, 0, 0, 7]);
}

#[test]
fn delayed_messages_come_due_in_order_of_time_and_then_of_publishing() {
    let mut rig = Rig::new(Table::new());
    let mut rng = fastrand::Rng::with_seed(3);
    let mut delays: Vec<_> =
        (0..6000).map(|number| (rng.i64(1..40).pow(rng.u32(1..5)), number)).collect();
    for (delay, number) in &delays {
        rig.publish_message(message("jobs", number, &with_header(DELAY, *delay)));
    }
    delays.sort_unstable();
    rig.advance(ms(100));
    assert_eq!(rig.ready("jobs"), delays.partition_point(|(delay, _)| *delay <= 100));
    rig.advance(Duration::from_secs(3600));
    let expected: Vec<_> = delays.iter().map(|(_, number)| number.to_string()).collect();
    assert_eq!(bodies(&rig.drain("jobs")), expected);
}

#[test]
fn a_delay_is_served_once_and_in_any_spelling() {
    for delay in [Value::U8(50), Value::F64(50.0), "50".into()] {
        let mut rig = Rig::new(to_dead());
        let worker = rig.worker(1);
        rig.publish_message(message("jobs", "job", &with_header(DELAY, delay)));
        rig.advance(ms(49));
        rig.expect(worker, []);
        rig.advance(ms(1));
        let [job] = rig.expect(worker, ["job"]);
        rig.settle(&job, Verdict::Reject);
        assert_eq!(rig.ready("dead"), 1);
    }
}

#[test]
fn a_release_is_not_an_attempt() {
    let mut rig = Rig::new(to_dead().with(DELIVERY_LIMIT, 1));
    let worker = rig.worker(1);
    rig.publish(["job"]);
    for (verdict, count) in [
        (Verdict::Release, None),
        (Verdict::Return, None),
        (Verdict::Release, Some(1)),
        (Verdict::Fail, Some(1)),
    ] {
        let [job] = rig.expect(worker, ["job"]);
        assert_eq!(job.message.header(DELIVERY_COUNT), count.map(Value::I64));
        rig.settle(&job, verdict);
    }
    assert_eq!(rig.drain("dead")[0].reason(), "delivery_limit");
}

#[test]
fn a_job_that_crashes_its_workers_reaches_the_limit_alone() {
    for limit in 0..4 {
        let mut rig = Rig::new(to_dead().with(DELIVERY_LIMIT, limit));
        rig.publish(["a", "b", "poison", "c", "d"]);
        let (mut worker, mut done) = (rig.worker(10), Vec::new());
        for round in 0.. {
            assert!(round < 100, "the poison never dies");
            let jobs = rig.jobs(worker);
            if jobs.is_empty() {
                break;
            } else if bodies(&jobs).contains(&"poison") {
                rig.disconnect(worker);
                worker = rig.worker(10);
            } else {
                assert_eq!(jobs.len(), 1, "a suspect has company");
                rig.settle(&jobs[0], Verdict::Ack);
                done.extend(jobs);
            }
        }
        assert_eq!(bodies(&done), ["a", "b", "c", "d"]);
        assert_eq!(bodies(&rig.drain("dead")), ["poison"]);
        rig.publish(1..=3);
        rig.expect(worker, ["1", "2", "3"]);
    }
}

#[test]
fn a_suspect_waits_for_a_consumer_that_holds_nothing_and_then_the_others_go_on() {
    let mut rig = Rig::new(Table::new().with(DELIVERY_LIMIT, 5));
    let (doomed, first, second) = (rig.worker(0), rig.worker(0), rig.worker(0));
    rig.publish(["suspect", "1", "2"]);
    let ([one], _) = (rig.expect(first, ["1"]), rig.expect(second, ["2"]));
    rig.disconnect(doomed);
    rig.publish(["3"]);
    rig.expect(second, []);
    rig.settle(&one, Verdict::Ack);
    rig.expect(first, ["suspect"]);
    rig.expect(second, ["3"]);
}
