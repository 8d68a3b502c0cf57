//! Many of one thing at once, where work must not grow with the square of their number.

use fairlane_core::{
    Message, Properties, Table, Value,
    protocol::{Call, Consume, Request, Verdict, arguments::*},
};

use crate::{
    keys::keyed,
    rig::{Rig, bind_with, bodies, message, ms, name, with_header},
};

const CROWD: usize = 50_000;

fn addressed(exchange: &str, headers: Table) -> Message {
    let message =
        message("key", "job", &Properties { headers: Some(headers), ..Properties::default() });
    message.edit().address(exchange.as_bytes(), b"key").apply().unwrap()
}

#[test]
fn consumers_leave_the_line_for_a_full_link_or_channel() {
    for (body, prefetch) in [("x".repeat(300_000), 0), ("x".into(), 1)] {
        let mut rig = Rig::new(Table::new());
        let crowd = rig.connect();
        rig.call(crowd, Call::Qos { prefetch, global: true }).unwrap();
        let tag = |number: usize| name(&number.to_string());
        let quietly = |call| Request::Call { channel: 1, no_wait: true, call: Box::new(call) };
        let consume = |n| Consume { queue: name("jobs"), tag: tag(n), ..Consume::default() };
        rig.engine.handle(
            rig.now(),
            crowd,
            (0..CROWD).map(consume).map(Call::Consume).map(quietly),
        );
        rig.publish([&body, "second"]);

        let all_but_one = (0..CROWD).filter(|&number| number != CROWD / 2);
        rig.engine.handle(rig.now(), crowd, all_but_one.map(tag).map(Call::Cancel).map(quietly));
        let mut jobs = rig.jobs(crowd);
        rig.settle(&jobs[0], Verdict::Ack);
        jobs.extend(rig.jobs(crowd));
        assert_eq!(bodies(&jobs), [&body, "second"]);
    }
}

#[test]
fn keys_expire_from_the_middle_of_their_turns() {
    let mut rig = Rig::new(keyed(Table::new()).with(MESSAGE_TTL, 10));
    let mut publish_each = |keys: std::ops::Range<usize>| {
        keys.for_each(|key| {
            rig.publish_message(message("jobs", key, &with_header("tenant", key as i64)))
        });
        rig.advance(ms(1));
    };
    let third = CROWD / 3;
    publish_each(0..3 * third);
    publish_each(0..third);
    publish_each(2 * third..3 * third);
    rig.advance(ms(7));
    assert_eq!(rig.ready("jobs"), 2 * third);
    let worker = rig.worker(2);
    rig.expect(worker, ["0", "1"]);
}

#[test]
fn a_transaction_acks_each_delivery_together_with_all_before_it() {
    let mut rig = Rig::new(Table::new());
    let worker = rig.worker(0);
    rig.call(worker, Call::SelectTransactions).unwrap();
    rig.publish_at_once(0..=CROWD);
    rig.jobs(worker);
    for ending in [Call::Rollback, Call::Commit] {
        let ack = |tag| Request::Settle { channel: 1, tag, multiple: true, verdict: Verdict::Ack };
        rig.engine.handle(rig.now(), worker, (1..=CROWD as u64).map(ack));
        rig.call(worker, ending).unwrap();
    }
    rig.disconnect(worker);
    assert_eq!(bodies(&rig.drain("jobs")), [CROWD.to_string()]);
}

#[test]
fn many_headers_meet_many_conditions() {
    let mut rig = Rig::new(Table::new());
    let headers: Table = (0..CROWD / 2).map(|number| (number.to_string(), true)).collect();
    rig.call(rig.admin, bind_with("amq.match", "", headers.clone())).unwrap();
    rig.publish_message(addressed("amq.match", headers.clone().with("9999", false)));
    assert_eq!(rig.ready("jobs"), 0);
    rig.publish_message(addressed("amq.match", headers));
    assert_eq!(rig.ready("jobs"), 1);
}

#[test]
fn a_pattern_that_matches_many_of_a_messages_keys_is_followed_once() {
    let mut rig = Rig::new(Table::new());
    for number in 0..1000 {
        rig.call(rig.admin, bind_with("amq.topic", "#", Table::new().with("n", number))).unwrap();
    }
    let copies: Vec<Value> = (0..1000).map(|key| key.to_string().into()).collect();
    // An open transaction keeps the routes, and so shows their size.
    rig.call(rig.admin, Call::SelectTransactions).unwrap();
    rig.publish_message(addressed("amq.topic", Table::new().with("CC", copies)));
    assert!(rig.engine.memory() < 50_000, "{} bytes are held", rig.engine.memory());
    rig.call(rig.admin, Call::Commit).unwrap();
    assert_eq!(rig.ready("jobs"), 1);
}
