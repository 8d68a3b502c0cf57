//! The engine beside a store that the test works by hand.

use std::{collections::BTreeMap, time::Duration};

use fairlane_core::{
    Message, Now, Properties, Table,
    delivery::{Exit, Removal},
    engine::{Commit, Config, Engine},
    protocol::{Call, Event, Reply, Request, Verdict, arguments::*},
    store::{Item, ItemId, Record, Store, StoreError},
};

use crate::{
    keys,
    rig::{Rig, bodies, declaration, message, ms, name, to_dead, with_header},
};

#[derive(Default)]
struct Shelf {
    items: BTreeMap<ItemId, Item>,
    messages: BTreeMap<ItemId, Message>,
}

impl Store for Shelf {
    fn recover(&mut self, restore: &mut dyn FnMut(Item)) -> Result<ItemId, StoreError> {
        self.items.values().cloned().for_each(restore);
        Ok(self.items.keys().next_back().copied().unwrap_or_default())
    }

    fn append(&mut self, records: Vec<Record>) -> Result<(), StoreError> {
        for record in records {
            match record {
                Record::Define(id, definition) => {
                    _ = self.items.insert(id, Item::Definition(id, definition))
                }
                Record::Enqueue(id, placement, message) => {
                    self.items.insert(id, Item::Message(id, placement, Default::default()));
                    self.messages.insert(id, message);
                }
                Record::Update(id, new) => {
                    let Some(Item::Message(.., history)) = self.items.get_mut(&id) else {
                        panic!("no {id:?}")
                    };
                    *history = new;
                }
                Record::Remove(ids) => {
                    ids.iter().for_each(|id| assert!(self.items.remove(id).is_some()))
                }
            }
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    fn load(&mut self, ids: &[ItemId]) -> Vec<Result<Message, StoreError>> {
        let load = |id| {
            self.messages.get(id).cloned().ok_or_else(|| StoreError::Damaged("on the shelf".into()))
        };
        ids.iter().inspect(|id| assert!(self.items.contains_key(id))).map(load).collect()
    }

    fn close(&mut self) -> Result<(), StoreError> {
        Ok(())
    }
}

struct Stored {
    rig: Rig,
    shelf: Shelf,
    config: Config,
}

impl Stored {
    fn new(memory_budget: usize, arguments: Table) -> Self {
        let mut config = Config::default();
        config.limits.memory_budget = memory_budget;
        let mut stored = Self::start(config, Shelf::default(), ms(1000));
        stored.rig.send(stored.rig.admin, Request::call(1, declaration("jobs", arguments)));
        stored.rig.send(stored.rig.admin, Request::call(1, declaration("dead", Table::new())));
        stored.work();
        assert_eq!(stored.rig.answers(stored.rig.admin).len(), 2);
        stored
    }

    fn start(config: Config, mut shelf: Shelf, at: Duration) -> Self {
        let engine = Engine::recover(config.clone(), Now::simulated(at), &mut shelf).unwrap();
        Self { rig: Rig::around(engine, at), shelf, config }
    }

    fn restart_at(mut self, at: Duration) -> Self {
        self.shelf.append(self.rig.engine.stop()).unwrap();
        Self::start(self.config, self.shelf, at)
    }

    /// One round, without the sync.
    fn round(&mut self) -> Commit {
        let work = self.rig.engine.take_store_work();
        self.shelf.append(work.records).unwrap();
        let payloads = self.shelf.load(&work.loads);
        self.rig.engine.loaded(self.rig.now(), work.loads.into_iter().zip(payloads));
        work.commit
    }

    fn work(&mut self) {
        while self.rig.engine.has_store_work() {
            let commit = self.round();
            self.rig.engine.synced(commit);
        }
    }

    /// The sequence numbers of the confirms that have arrived.
    fn confirms(&mut self) -> Vec<u64> {
        self.rig.take(self.rig.admin, |event| {
            if let Event::Confirm { sequence, .. } = event { Some(*sequence) } else { None }
        })
    }
}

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
    assert_eq!(it.confirms(), []);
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
