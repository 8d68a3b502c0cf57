//! What the engine stores, pages out and gets back.

use fairlane_core::{
    Properties, Table,
    delivery::{Exit, Removal},
    engine::ConnectionStatus,
    protocol::{Call, Reply, Request, Verdict, arguments::*},
    store::Record,
};

use crate::{
    keys,
    rig::{bodies, declaration, message, ms, name, to_dead, with_header},
    shelf::Stored,
};

const ROOMY: usize = 1 << 30;

#[test]
fn a_confirm_follows_its_own_sync_and_dispatch_waits_for_none() {
    let mut it = Stored::new(ROOMY, Table::new());
    let worker = it.rig.worker(0);
    it.rig.call(it.rig.admin, Call::SelectConfirms).unwrap();
    it.rig.publish_message(message("jobs", "transient", &Properties::default()));
    assert_eq!(it.confirms(), [1]);
    it.rig.publish(["a", "b"]);
    let first = it.round();
    it.rig.publish(["c"]);
    let second = it.round();
    it.rig.expect(worker, ["transient", "a", "b", "c"]);
    assert!(it.confirms().is_empty());
    it.rig.engine.synced(first);
    assert_eq!(it.confirms(), [3]);
    it.rig.engine.synced(second);
    assert_eq!(it.confirms(), [4]);
}

#[test]
fn only_a_quorum_queue_stores_a_transient_message() {
    for (kind, kept) in [("classic", 0), ("quorum", 1)] {
        let mut it = Stored::new(ROOMY, Table::new().with(QUEUE_TYPE, kind));
        it.rig.publish_message(message("jobs", "transient", &Properties::default()));
        assert_eq!(it.restart_at(ms(2000)).rig.ready("jobs"), kept);
    }
}

#[test]
fn a_commit_is_one_group_and_its_reply_holds_back_later_ones_until_the_sync() {
    let mut it = Stored::new(ROOMY, Table::new());
    let admin = it.rig.admin;
    it.rig.call(admin, Call::SelectTransactions).unwrap();
    it.rig.publish(1..=3);
    assert!(!it.rig.engine.has_store_work());
    it.rig.send(admin, Request::call(1, Call::Commit));
    it.rig.send(admin, Request::call(1, Call::RequestAccess));
    let commit = it.round();
    assert_eq!((it.shelf.messages.len(), it.rig.answers(admin)), (3, vec![]));
    it.rig.engine.synced(commit);
    assert_eq!(
        it.rig.answers(admin),
        [Call::Commit, Call::RequestAccess].map(|call| Ok(Reply::Done(call.method())))
    );
}

#[test]
fn a_commit_moves_what_it_rejects_in_its_own_group_even_if_that_is_paged_out() {
    for is_paged_out in [false, true] {
        let mut it = Stored::new(ROOMY, to_dead());
        it.rig.publish(["job"]);
        let mut it = if is_paged_out { it.restart_at(ms(2000)) } else { it };
        let worker = it.rig.worker(0);
        it.work();
        let [job] = it.rig.expect(worker, ["job"]);
        it.rig.call(worker, Call::SelectTransactions).unwrap();
        it.rig.settle(&job, Verdict::Reject);
        it.rig.send(worker, Request::call(1, Call::Commit));
        while it.rig.answers(worker).is_empty() {
            assert!(it.rig.engine.has_store_work(), "the commit is never answered");
            let commit = it.round();
            it.rig.engine.synced(commit);
        }
        let mut crashed = Stored::start(it.config, it.shelf, ms(3000));
        assert_eq!((crashed.rig.ready("jobs"), crashed.rig.ready("dead")), (0, 1));
    }
}

#[test]
fn a_consumer_whose_commit_waits_for_the_disk_is_passed_over_until_the_sync() {
    let mut it = Stored::new(ROOMY, Table::new());
    let committer = it.rig.worker(1);
    it.rig.call(committer, Call::SelectTransactions).unwrap();
    it.rig.publish(["a", "b", "c"]);
    let [job] = it.rig.expect(committer, ["a"]);
    it.rig.settle(&job, Verdict::Ack);
    it.rig.send(committer, Request::call(1, Call::Commit));
    it.rig.expect(committer, []);
    let other = it.rig.worker(1);
    it.rig.expect(other, ["b"]);
    it.work();
    assert_eq!(it.rig.answers(committer).len(), 1);
    it.rig.expect(committer, ["c"]);
}

#[test]
fn a_backlog_far_above_the_budget_is_paged_and_keeps_its_order() {
    let budget = 1 << 20;
    let mut it = Stored::new(budget, Table::new());
    let body = |number: usize| format!("{number:4000}");
    it.rig.publish((0..2000).map(body));
    let worker = it.rig.worker(0);
    let mut received = 0;
    while received < 2000 {
        it.round();
        assert!(it.rig.engine.memory() < 3 * budget, "{} bytes are held", it.rig.engine.memory());
        let jobs = it.rig.jobs(worker);
        assert_eq!(bodies(&jobs), (received..received + jobs.len()).map(body).collect::<Vec<_>>());
        assert!(!jobs.is_empty());
        received += jobs.len();
    }
    assert!(it.rig.engine.memory() < budget / 2, "unacked messages stay paged out");
}

#[test]
fn a_restart_keeps_order_attempts_delays_and_expiry_even_if_the_clock_steps_back() {
    let mut it = Stored::new(ROOMY, to_dead().with(DELIVERY_LIMIT, 1));
    let worker = it.rig.worker(1);
    it.rig.publish(["failed", "fresh"]);
    it.rig.publish_message(message("jobs", "delayed", &with_header(DELAY, 500)));
    let brief = Properties { expiration: Some("300".into()), ..with_header("any", 0) };
    it.rig.publish_message(message("dead", "brief", &brief));
    let [job] = it.rig.expect(worker, ["failed"]);
    it.rig.settle(&job, Verdict::Fail);

    let mut it = it.restart_at(ms(900));
    it.rig.publish(["newer"]);
    let worker = it.rig.worker(0);
    it.work();
    let [failed, fresh, _] = it.rig.expect(worker, ["failed", "fresh", "newer"]);
    assert_eq!((failed.redelivered, fresh.redelivered), (true, false));
    it.rig.advance(ms(299));
    assert_eq!(it.rig.ready("dead"), 1);
    it.rig.advance(ms(300));
    it.work();
    assert_eq!(it.rig.ready("dead"), 0);
    it.rig.expect(worker, []);
    it.rig.advance(ms(1));
    it.work();
    it.rig.expect(worker, ["delayed"]);
    it.rig.settle(&failed, Verdict::Fail);
    it.work();
    assert_eq!(it.rig.drain("dead")[0].reason(), "delivery_limit");
}

#[test]
fn a_job_that_reaches_its_limit_just_before_a_stop_gets_no_further_attempt() {
    let mut it = Stored::new(ROOMY, to_dead().with(DELIVERY_LIMIT, 0));
    it.rig.publish(["job"]);
    let mut it = it.restart_at(ms(2000));
    let worker = it.rig.worker(0);
    it.work();
    let [job] = it.rig.expect(worker, ["job"]);
    it.rig.settle(&job, Verdict::Fail);

    let mut it = it.restart_at(ms(3000));
    it.work();
    assert_eq!((it.rig.ready("jobs"), it.rig.ready("dead")), (0, 1));
}

#[test]
fn a_key_that_waits_for_a_retry_is_still_blocked_after_a_restart() {
    let mut it = Stored::new(ROOMY, keys::keyed(Table::new()).with(KEY_CONCURRENCY, 1));
    let worker = it.rig.worker(0);
    keys::publish(&mut it.rig, &["a1", "a2", "b1"]);
    let [a1, _] = it.rig.expect(worker, ["a1", "b1"]);
    it.rig.settle(&a1, Verdict::RetryAfter(ms(500)));

    let mut it = it.restart_at(ms(1100));
    let worker = it.rig.worker(0);
    it.work();
    assert!(it.rig.expect(worker, ["b1"])[0].redelivered);
    it.rig.advance(ms(400));
    it.work();
    it.rig.expect(worker, ["a1"]);
}

#[test]
fn a_get_waits_for_its_payload_and_passes_over_a_damaged_one() {
    let mut it = Stored::new(ROOMY, Table::new());
    it.rig.publish(["damaged", "whole"]);
    let mut it = it.restart_at(ms(2000));
    it.shelf.messages.pop_first();
    let admin = it.rig.admin;
    it.rig.send(admin, Request::call(1, Call::Get { queue: name("jobs"), auto_ack: true }));
    it.rig.send(admin, Request::call(1, Call::RequestAccess));
    assert_eq!(it.rig.answers(admin), []);
    it.work();
    let answers = it.rig.answers(admin);
    assert!(
        matches!(&answers[..], [Ok(Reply::Got { message, .. }), Ok(Reply::Done(_))] if message.body() == b"whole")
    );
    assert_eq!(it.rig.engine.counts().exited(Exit::Removed(Removal::Damaged)), 1);
}

#[test]
fn what_was_unacked_when_its_queue_was_deleted_does_not_come_back() {
    let mut it = Stored::new(ROOMY, Table::new());
    it.rig.worker(1);
    it.rig.publish(1..=2);
    let delete = Call::DeleteQueue { name: name("jobs"), if_unused: false, if_empty: false };
    it.rig.send(it.rig.admin, Request::call(1, delete));
    it.rig.send(it.rig.admin, Request::call(1, declaration("jobs", Table::new())));
    let mut it = it.restart_at(ms(2000));
    it.work();
    assert_eq!((it.rig.ready("jobs"), it.shelf.items.len()), (0, 2));
}

#[test]
fn a_get_is_answered_if_the_message_that_it_waits_for_goes_away() {
    let delete = Call::DeleteQueue { name: name("jobs"), if_unused: false, if_empty: false };
    for removal in [Some(Call::PurgeQueue(name("jobs"))), Some(delete), None] {
        let mut it = Stored::new(ROOMY, Table::new().with(MESSAGE_TTL, 1005));
        it.rig.publish(["job"]);
        let mut it = it.restart_at(ms(2000));
        let fetcher = it.rig.connect();
        it.rig.send(fetcher, Request::call(1, Call::Get { queue: name("jobs"), auto_ack: true }));
        removal.iter().for_each(|call| it.rig.send(it.rig.admin, Request::call(1, call.clone())));
        it.rig.advance(ms(10));
        it.work();
        assert_eq!(it.rig.answers(fetcher).len(), 1, "after {removal:?}");
        assert_eq!(it.rig.engine.status(fetcher), ConnectionStatus::Open);
    }
}

#[test]
fn the_key_of_a_paged_out_message_counts_as_memory_until_it_is_gone() {
    let delete = Call::DeleteQueue { name: name("jobs"), if_unused: false, if_empty: false };
    for removal in [Call::PurgeQueue(name("jobs")), delete] {
        let mut it = Stored::new(ROOMY, keys::keyed(Table::new()));
        for key in ["a", "a", "b"] {
            it.rig.publish_message(message("jobs", "", &with_header("tenant", key.repeat(10_000))));
        }
        let mut it = it.restart_at(ms(2000));
        let memory = it.rig.engine.memory();
        assert!((20_000..21_000).contains(&memory), "{memory} bytes are counted");

        let worker = it.rig.worker(1);
        it.work();
        let [job] = it.rig.expect(worker, [""]);
        it.rig.send(it.rig.admin, Request::call(1, removal));
        it.rig.settle(&job, Verdict::Ack);
        it.work();
        it.rig.answers(it.rig.admin);
        it.rig.answers(worker);
        assert_eq!(it.rig.engine.memory(), 0);
    }
}

#[test]
fn only_an_ack_outside_a_transaction_may_overtake_its_group() {
    let mut it = Stored::new(ROOMY, Table::new());
    let worker = it.rig.worker(0);
    it.rig.publish(["plain", "committed"]);
    let [plain, committed] = it.rig.expect(worker, ["plain", "committed"]);
    it.round();
    it.rig.settle(&plain, Verdict::Ack);
    it.rig.call(worker, Call::SelectTransactions).unwrap();
    it.rig.settle(&committed, Verdict::Ack);
    it.rig.send(worker, Request::call(1, Call::Commit));
    let records = it.rig.engine.take_store_work().records;
    assert!(matches!(records[..], [Record::Ack(_), Record::Remove(_)]), "{records:?}");
}
