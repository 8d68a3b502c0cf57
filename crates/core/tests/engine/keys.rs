//! Keys take turns, and keep their order.

use fairlane_core::{
    Table,
    protocol::{Call, Verdict, arguments::*},
};

use crate::rig::{Rig, bodies, message, ms, name, to_dead, with_header};

pub(crate) fn keyed(arguments: Table) -> Table {
    arguments.with(KEY_HEADER, "tenant")
}

/// A body's first letter is its key.
pub(crate) fn publish(rig: &mut Rig, bodies: &[&str]) {
    bodies.iter().for_each(|body| {
        rig.publish_message(message("jobs", body, &with_header("tenant", &body[..1])))
    });
}

#[test]
fn keys_take_turns_and_the_keyless_share_one() {
    let mut rig = Rig::new(keyed(Table::new()));
    publish(&mut rig, &["a1", "a2", "a3", "b1"]);
    rig.publish(["1", "2"]);
    assert_eq!(bodies(&rig.drain("jobs")), ["a1", "b1", "1", "a2", "2", "a3"]);
}

#[test]
fn a_key_stays_in_order_through_backoff_and_a_lost_worker() {
    let retry = Table::new().with(DELAYED_RETRY_TYPE, "returned").with(DELAYED_RETRY_MIN, 100);
    let mut rig = Rig::new(keyed(retry).with(KEY_CONCURRENCY, 1));
    let worker = rig.worker(0);
    publish(&mut rig, &["a1", "a2", "b1", "b2"]);
    let [a1, b1] = rig.expect(worker, ["a1", "b1"]);
    rig.settle(&a1, Verdict::Return);
    rig.settle(&b1, Verdict::Ack);
    rig.expect(worker, ["b2"]);
    rig.advance(ms(100));
    rig.expect(worker, ["a1"]);
    rig.disconnect(worker);
    let worker = rig.worker(0);
    let [_, a1] = rig.expect(worker, ["b2", "a1"]);
    rig.settle(&a1, Verdict::Reject);
    rig.expect(worker, ["a2"]);
}

#[test]
fn concurrency_binds_each_key_and_not_the_keyless() {
    let mut rig = Rig::new(keyed(Table::new()).with(KEY_CONCURRENCY, 2));
    let worker = rig.worker(0);
    publish(&mut rig, &["a1", "a2", "a3"]);
    rig.publish(1..=3);
    rig.expect(worker, ["a1", "a2", "1", "2", "3"]);
}

#[test]
fn limits_take_the_oldest_even_of_a_blocked_key() {
    let arguments =
        keyed(to_dead()).with(KEY_CONCURRENCY, 1).with(MAX_LENGTH, 2).with(MESSAGE_TTL, 100);
    let mut rig = Rig::new(arguments);
    rig.worker(1);
    publish(&mut rig, &["a1", "a2", "a3"]);
    rig.advance(ms(50));
    publish(&mut rig, &["b1"]);
    assert_eq!(bodies(&rig.drain("dead")), ["a2"]);
    rig.advance(ms(50));
    assert_eq!(bodies(&rig.drain("dead")), ["a3"]);
    assert_eq!(bodies(&rig.drain("jobs")), ["b1"]);
}

#[test]
fn a_purge_frees_a_key_that_waited_for_a_retry_and_not_one_that_is_held() {
    let mut rig = Rig::new(keyed(Table::new()).with(KEY_CONCURRENCY, 1));
    let worker = rig.worker(0);
    publish(&mut rig, &["a1", "a2", "b1", "b2"]);
    let [a1, _] = rig.expect(worker, ["a1", "b1"]);
    rig.settle(&a1, Verdict::RetryAfter(ms(1000)));
    rig.call(rig.admin, Call::PurgeQueue(name("jobs"))).unwrap();
    publish(&mut rig, &["a3", "b3"]);
    rig.expect(worker, ["a3"]);
}
