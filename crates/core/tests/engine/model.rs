//! Random requests, disconnects and time, beside a model that is too simple to be wrong.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fairlane_core::{
    Properties, Table,
    engine::ConnectionId,
    protocol::{
        Call, Consume, Event, Request, Verdict,
        arguments::{ACK_TIMEOUT, CONSUMER_TIMEOUT, DELAY},
    },
};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::rig::{Rig, message, ms, name, to_dead, with_header};

/// `jobs` dead-letters after its timeout, `retried` requeues after it, and the others have none.
const QUEUES: [&str; 4] = ["jobs", "retried", "plain", "dead"];
const DEAD: usize = 3;
const TIMEOUT: Duration = ms(50);
const WORKERS: usize = 3;

#[derive(Clone, Debug)]
enum Step {
    Publish { queue: usize, count: usize, delay: u64 },
    Consume { worker: usize, queue: usize, auto_ack: bool },
    Cancel { worker: usize, nth: usize },
    Qos { worker: usize, prefetch: u16, global: bool },
    Settle { worker: usize, nth: usize, multiple: bool, verdict: Verdict },
    Purge { queue: usize },
    Disconnect { worker: usize },
    Wait(u64),
}

fn step() -> impl Strategy<Value = Step> {
    let (worker, queue) = (|| 0..WORKERS, || 0..QUEUES.len());
    let verdicts = vec![
        Verdict::Ack,
        Verdict::Ack,
        Verdict::Fail,
        Verdict::Return,
        Verdict::Release,
        Verdict::Reject,
    ];
    prop_oneof![
        6 => (queue(), 1..6_usize, prop_oneof![4 => Just(0), 1 => 1..80_u64])
            .prop_map(|(queue, count, delay)| Step::Publish { queue, count, delay }),
        3 => (worker(), queue(), prop::bool::weighted(0.1))
            .prop_map(|(worker, queue, auto_ack)| Step::Consume { worker, queue, auto_ack }),
        1 => (worker(), any::<usize>()).prop_map(|(worker, nth)| Step::Cancel { worker, nth }),
        3 => (worker(), 0..5_u16, any::<bool>()).prop_map(|(worker, prefetch, global)| Step::Qos { worker, prefetch, global }),
        10 => (worker(), any::<usize>(), prop::bool::weighted(0.2), prop::sample::select(verdicts))
            .prop_map(|(worker, nth, multiple, verdict)| Step::Settle { worker, nth, multiple, verdict }),
        1 => queue().prop_map(|queue| Step::Purge { queue }),
        1 => worker().prop_map(|worker| Step::Disconnect { worker }),
        3 => (1..40_u64).prop_map(Step::Wait),
    ]
}

/// A message: when it became ready and its number, which is also its place in line.
type Place = (Duration, usize);

struct Consumer {
    queue: usize,
    prefetch: u16,
    auto_ack: bool,
}

struct Held {
    /// `None` once it has timed out.
    message: Option<Place>,
    queue: usize,
    consumer: String,
    sent: Duration,
}

#[derive(Default)]
struct Worker {
    id: ConnectionId,
    prefetch: u16,
    global_prefetch: u16,
    consumers: BTreeMap<String, Consumer>,
    held: BTreeMap<u64, Held>,
}

impl Worker {
    fn can_take(&self, tag: &str) -> bool {
        let within = |limit: u16, count: usize| limit == 0 || count < limit.into();
        let own = || self.held.values().filter(|held| held.consumer == tag);
        let consumer = &self.consumers[tag];
        own().all(|held| held.message.is_some())
            && (consumer.auto_ack || within(consumer.prefetch, own().count()))
            && within(
                self.global_prefetch,
                self.held.values().filter(|held| held.message.is_some()).count(),
            )
    }
}

struct Model {
    rig: Rig,
    workers: [Worker; WORKERS],
    /// Ready or delayed, by their places.
    waiting: [BTreeSet<Place>; QUEUES.len()],
    delivered_before: BTreeSet<usize>,
    names_given: usize,
}

impl Model {
    fn new() -> Self {
        let timeout = TIMEOUT.as_millis() as i64;
        let mut rig = Rig::new(to_dead().with(ACK_TIMEOUT, timeout));
        rig.declare("retried", Table::new().with(CONSUMER_TIMEOUT, timeout)).unwrap();
        rig.declare("plain", Table::new()).unwrap();
        let workers = std::array::from_fn(|_| Worker { id: rig.connect(), ..Worker::default() });
        Self {
            rig,
            workers,
            waiting: Default::default(),
            delivered_before: BTreeSet::new(),
            names_given: 0,
        }
    }

    fn fresh_name(&mut self) -> usize {
        self.names_given += 1;
        self.names_given
    }

    fn apply(&mut self, step: Step) {
        match step {
            Step::Publish { queue, count, delay } => {
                (0..count).for_each(|_| self.publish(queue, delay))
            }
            Step::Consume { worker, queue, auto_ack } => {
                let (tag, worker) = (self.fresh_name().to_string(), &mut self.workers[worker]);
                let consume = Consume {
                    queue: name(QUEUES[queue]),
                    tag: name(&tag),
                    auto_ack,
                    ..Consume::default()
                };
                self.rig.call(worker.id, Call::Consume(consume)).unwrap();
                worker
                    .consumers
                    .insert(tag, Consumer { queue, prefetch: worker.prefetch, auto_ack });
            }
            Step::Cancel { worker, nth } => {
                let worker = &mut self.workers[worker];
                let Some(tag) = pick(worker.consumers.keys(), nth).cloned() else { return };
                self.rig.call(worker.id, Call::Cancel(name(&tag))).unwrap();
                worker.consumers.remove(&tag);
            }
            Step::Qos { worker, prefetch, global } => {
                let worker = &mut self.workers[worker];
                self.rig.call(worker.id, Call::Qos { prefetch, global }).unwrap();
                (worker.prefetch, worker.global_prefetch) =
                    if global { (worker.prefetch, prefetch) } else { (prefetch, 0) };
            }
            Step::Settle { worker, nth, multiple, verdict } => {
                self.settle(worker, nth, multiple, verdict)
            }
            Step::Purge { queue } => {
                self.rig.call(self.rig.admin, Call::PurgeQueue(name(QUEUES[queue]))).unwrap();
                self.waiting[queue].clear();
            }
            Step::Disconnect { worker } => {
                let fresh = Worker { id: self.rig.connect(), ..Worker::default() };
                let lost = std::mem::replace(&mut self.workers[worker], fresh);
                self.rig.disconnect(lost.id);
                lost.held
                    .into_values()
                    .for_each(|held| self.waiting[held.queue].extend(held.message));
            }
            Step::Wait(millis) => (0..millis).for_each(|_| self.tick()),
        }
    }

    fn publish(&mut self, queue: usize, delay: u64) {
        let number = self.fresh_name();
        let properties =
            if delay == 0 { Properties::default() } else { with_header(DELAY, delay as i64) };
        self.rig.publish_message(message(QUEUES[queue], number, &properties));
        self.waiting[queue].insert((self.rig.elapsed + ms(delay), number));
    }

    fn settle(&mut self, worker: usize, nth: usize, multiple: bool, verdict: Verdict) {
        let Worker { id, held, .. } = &mut self.workers[worker];
        let Some(&tag) = pick(held.keys(), nth) else { return };
        self.rig.send(*id, Request::Settle { channel: 1, tag, multiple, verdict: verdict.clone() });
        let tags: Vec<_> =
            held.range(if multiple { 0 } else { tag }..=tag).map(|(tag, _)| *tag).collect();
        for Held { message, queue, .. } in
            tags.iter().map(|tag| held.remove(tag).unwrap()).collect::<Vec<_>>()
        {
            match (&verdict, message) {
                (Verdict::Ack, _) | (_, None) => {}
                (Verdict::Reject, Some(place)) => self.kill(queue, place),
                (_, Some(place)) => _ = self.waiting[queue].insert(place),
            }
        }
    }

    fn kill(&mut self, queue: usize, (_, number): Place) {
        if QUEUES[queue] == "jobs" {
            self.delivered_before.remove(&number);
            self.waiting[DEAD].insert((self.rig.elapsed, number));
        }
    }

    fn tick(&mut self) {
        self.rig.advance(ms(1));
        let held = self.workers.iter_mut().flat_map(|worker| worker.held.values_mut());
        let overdue = held.filter(|held| held.queue < 2 && held.sent + TIMEOUT <= self.rig.elapsed);
        let overdue: Vec<_> =
            overdue.filter_map(|held| Some((held.queue, held.message.take()?))).collect();
        for (queue, place) in overdue {
            if QUEUES[queue] == "jobs" {
                self.kill(queue, place)
            } else {
                _ = self.waiting[queue].insert(place)
            }
        }
        self.observe();
    }

    /// Checks each delivery: it was ready, first in line, and within its consumer's limits.
    fn observe(&mut self) {
        let now = self.rig.elapsed;
        let mut latest_sent = [None; QUEUES.len()];
        for worker in &mut self.workers {
            for event in self.rig.take(worker.id, |event| Some(event.clone())) {
                let Event::Deliver { consumer, tag, redelivered, message, .. } = event else {
                    continue;
                };
                assert!(worker.can_take(&consumer), "consumer {consumer} was over a limit");
                let Consumer { queue, auto_ack, .. } = worker.consumers[consumer.as_str()];
                let number: usize = str::from_utf8(message.body()).unwrap().parse().unwrap();
                let place =
                    self.waiting[queue].iter().find(|place| place.1 == number && place.0 <= now);
                let place = *place.unwrap_or_else(|| panic!("message {number} was not ready"));
                self.waiting[queue].remove(&place);
                latest_sent[queue] = latest_sent[queue].max(Some(place));
                assert_eq!(redelivered, !self.delivered_before.insert(number));
                if !auto_ack {
                    worker.held.insert(
                        tag,
                        Held { message: Some(place), queue, consumer: consumer.into(), sent: now },
                    );
                }
            }
        }
        // Messages that die in the same instant have no order among themselves.
        for (waiting, sent) in self.waiting.iter().zip(latest_sent).take(DEAD) {
            assert!(
                waiting.first().is_none_or(|first| Some(*first) > sent),
                "a message jumped the line"
            );
        }
    }

    /// Every message is in one state, and none waits while a consumer could take it.
    fn check(&mut self) {
        self.observe();
        for (queue, waiting) in self.waiting.iter().enumerate() {
            let ready = waiting.iter().filter(|place| place.0 <= self.rig.elapsed).count();
            assert_eq!(self.rig.ready(QUEUES[queue]), ready);
            for worker in &self.workers {
                let mut consumers =
                    worker.consumers.iter().filter(|(_, consumer)| consumer.queue == queue);
                assert!(
                    ready == 0 || !consumers.any(|(tag, _)| worker.can_take(tag)),
                    "a consumer is idle"
                );
            }
        }
        let held = self.workers.iter().flat_map(|worker| worker.held.values());
        let inside = held.filter_map(|held| held.message).count()
            + self.waiting.iter().map(BTreeSet::len).sum::<usize>();
        let counts = self.rig.engine.counts();
        assert_eq!(
            counts.published,
            counts.exits().map(|(_, count)| count).sum::<u64>() + inside as u64
        );
        assert_eq!(self.rig.engine.memory() == 0, inside == 0);
    }
}

fn pick<I: ExactSizeIterator>(mut items: I, nth: usize) -> Option<I::Item> {
    items.nth(nth.checked_rem(items.len())?)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_engine_agrees_with_the_model(steps in prop::collection::vec(step(), 1..150)) {
        let mut model = Model::new();
        for step in steps {
            model.apply(step);
            model.check();
        }
    }

    /// Long enough to span the chunks of a queue and the window of a channel.
    #[test]
    fn requeues_in_any_order_restore_the_original_one(seed: u64, total in 1..900_usize, prefetch in 1..700_u16) {
        let mut rig = Rig::new(Table::new());
        rig.publish(0..total);
        let worker = rig.connect();
        rig.call(worker, Call::Qos { prefetch, global: false }).unwrap();
        let consume = Consume { queue: name("jobs"), tag: name("it"), ..Consume::default() };
        rig.call(worker, Call::Consume(consume)).unwrap();
        let mut held = rig.jobs(worker);
        rig.call(worker, Call::Cancel(name("it"))).unwrap();
        fastrand::Rng::with_seed(seed).shuffle(&mut held);
        held.iter().for_each(|job| rig.settle(job, Verdict::Return));
        let order: Vec<usize> = rig.drain("jobs").iter().map(|job| job.body().parse().unwrap()).collect();
        prop_assert_eq!(order, Vec::from_iter(0..total));
    }
}
