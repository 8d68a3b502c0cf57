//! Where Fairlane's dead letters go beyond RabbitMQ's. The conformance suite has the rest.

use fairlane_core::{
    Table, Value,
    delivery::{Death, Exit},
    engine::{Config, QueueRule},
    protocol::{Call, Event, Request, Verdict, arguments::*},
};

use crate::rig::{Rig, bodies, message, ms, name, to_dead};

fn reject_one(rig: &mut Rig, verdict: Verdict) {
    let worker = rig.worker(1);
    rig.publish(["job"]);
    let [job] = rig.expect(worker, ["job"]);
    rig.settle(&job, verdict);
    rig.disconnect(worker);
}

#[test]
fn a_target_that_leads_nowhere_or_is_full_makes_an_orphan() {
    let targets = [("missing", "dead"), ("", "missing"), ("amq.fanout", ""), ("", "full")];
    for (exchange, key) in targets {
        let mut rig = Rig::new(
            Table::new().with(DEAD_LETTER_EXCHANGE, exchange).with(DEAD_LETTER_ROUTING_KEY, key),
        );
        rig.declare("full", Table::new().with(MAX_LENGTH, 0).with(OVERFLOW, "reject-publish"))
            .unwrap();
        reject_one(&mut rig, Verdict::Reject);
        assert_eq!(rig.engine.counts().exited(Exit::Orphaned(Death::Rejected)), 1);
        rig.declare(ORPHANS_QUEUE, Table::new()).unwrap();
        assert_eq!(rig.drain(ORPHANS_QUEUE)[0].reason(), "rejected");
    }
}

#[test]
fn orphans_keep_to_a_share_of_the_memory_budget() {
    let mut config = Config::default();
    config.limits.memory_budget = 3 * 1024;
    let mut rig = Rig::with_config(
        config,
        Table::new().with(DEAD_LETTER_EXCHANGE, "missing").with(MESSAGE_TTL, 0),
    );
    rig.publish(1..=5);
    assert_eq!(bodies(&rig.drain(ORPHANS_QUEUE)), ["3", "4", "5"]);
}

#[test]
fn a_dead_letter_shows_the_workers_reason_cut_to_size() {
    let mut rig = Rig::new(to_dead());
    reject_one(&mut rig, Verdict::RejectBecause("値".repeat(1000).into()));
    let reason = rig.drain("dead")[0].message.header(REJECTION_REASON);
    assert_eq!(reason, Some("値".repeat(341).into()));
}

#[test]
fn a_consumers_own_queue_takes_its_rejections_only_where_there_is_no_target() {
    for (arguments, expected) in [(Table::new(), ["a"].as_slice()), (to_dead(), &[])] {
        let mut rig = Rig::new(arguments);
        rig.declare("mine", Table::new()).unwrap();
        let workers =
            [rig.worker_with(1, Table::new().with(DEAD_LETTER_QUEUE, "mine")), rig.worker(1)];
        rig.publish(["a", "b"]);
        for (worker, body) in workers.into_iter().zip(["a", "b"]) {
            let [job] = rig.expect(worker, [body]);
            rig.settle(&job, Verdict::Reject);
        }
        assert_eq!(bodies(&rig.drain("mine")), expected);
    }
}

#[test]
fn a_timeout_counts_as_a_rejection_in_a_cycle_and_x_death_stays_bounded() {
    let to_itself = Table::new().with(DEAD_LETTER_EXCHANGE, "").with(ACK_TIMEOUT, 10);
    let mut rig = Rig::new(to_itself);
    rig.publish(["job"]);
    for _ in 0..100 {
        let worker = rig.worker(1);
        rig.advance(ms(10));
        rig.disconnect(worker);
    }
    let deaths = rig.drain("jobs")[0].message.header(DEATH).unwrap();
    let [Value::Table(death)] = deaths.as_array().unwrap() else {
        panic!("{deaths:?} is not one death")
    };
    assert_eq!(death.get("count"), Some(&Value::I64(100)));
}

#[test]
fn a_mass_expiry_is_done_in_slices_and_in_order() {
    let mut rig = Rig::new(to_dead().with(MESSAGE_TTL, 10));
    rig.publish(0..9000);
    rig.elapsed = ms(20);
    rig.engine.advance(rig.now());
    let expired = rig.engine.counts().exited(Exit::DeadLettered(Death::Expired));
    assert!((1..9000).contains(&expired), "{expired} expired in one call");
    rig.advance(ms(0));
    assert_eq!(bodies(&rig.drain("dead")), (0..9000).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[test]
fn a_rule_adds_dead_lettering_unless_the_client_chose_its_own() {
    let mut config = Config::default();
    config.add_queue_rule(QueueRule::new(|queue| queue == "jobs", to_dead()).unwrap());
    let mut rig = Rig::with_config(config, Table::new());
    rig.declare("jobs", Table::new()).unwrap();
    reject_one(&mut rig, Verdict::Reject);
    assert_eq!(rig.ready("dead"), 1);

    rig.call(
        rig.admin,
        Call::DeleteQueue { name: name("jobs"), if_unused: false, if_empty: false },
    )
    .unwrap();
    rig.declare("jobs", Table::new().with(DEAD_LETTER_EXCHANGE, "")).unwrap();
    reject_one(&mut rig, Verdict::Reject);
    assert_eq!((rig.ready("dead"), rig.ready("jobs")), (1, 1));

    let typo = QueueRule::new(|_| true, Table::new().with("x-mesage-ttl", 1)).unwrap_err();
    assert!(typo.problem.ends_with("did you mean x-message-ttl?"), "{typo}");
}

#[test]
fn a_mandatory_message_whose_queue_is_deleted_before_its_commit_is_returned() {
    let mut rig = Rig::new(Table::new());
    let (admin, message) = (rig.admin, message("jobs", "job", &Default::default()));
    rig.call(admin, Call::SelectTransactions).unwrap();
    rig.send(admin, Request::Publish { channel: 1, mandatory: true, message });
    let delete = Call::DeleteQueue { name: name("jobs"), if_unused: false, if_empty: false };
    rig.call(admin, delete).unwrap();
    rig.call(admin, Call::Commit).unwrap();
    let is_return = |event: &Event| matches!(event, Event::Return { .. }).then_some(());
    assert_eq!(rig.take(admin, is_return).len(), 1);
}
