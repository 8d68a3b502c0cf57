//! Policies of every quality, and what the engine guarantees under them all.

use fairlane_core::{
    Properties, Table,
    engine::Config,
    policy::{
        Change, ConsumerId, ConsumerMap, Context, DispatchPolicy, Gate, PerChannelGlobalPrefetch,
        RoundRobin,
    },
    protocol::{
        Call, Consume, Event, Notice, ReplyCode, Request, Verdict,
        arguments::{CONSUMER_PRIORITY, CONSUMER_TIMEOUT, DISPATCH, REPORTS_STARTS},
    },
};

use crate::rig::{Rig, bodies, message, ms, name};

fn rig_with<P: DispatchPolicy>(make: impl Fn() -> P + Send + Sync + 'static) -> Rig {
    let mut config = Config::default();
    config.set_default_policy(make);
    Rig::with_config(config, Table::new())
}

/// Always names the first consumer that it ever saw.
#[derive(Default)]
struct Loyal(Option<ConsumerId>);

impl DispatchPolicy for Loyal {
    fn update(&mut self, consumer: ConsumerId, _: Change, _: &mut Context<'_>) {
        self.0.get_or_insert(consumer);
    }

    fn pick(&mut self, _: &mut Context<'_>) -> Option<ConsumerId> {
        self.0
    }
}

/// Takes turns, and panics at its `calls_left`th call.
struct Fragile {
    inner: RoundRobin,
    calls_left: usize,
}

impl Fragile {
    fn wear(&mut self) {
        self.calls_left -= 1;
        if self.calls_left == 0 {
            std::panic::resume_unwind(Box::new("worn out"));
        }
    }
}

impl DispatchPolicy for Fragile {
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>) {
        self.wear();
        self.inner.update(consumer, change, cx);
    }

    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        self.wear();
        self.inner.pick(cx)
    }
}

/// Sends one message every 100 ms.
#[derive(Default)]
struct Paced {
    inner: RoundRobin,
    resting: bool,
}

impl DispatchPolicy for Paced {
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>) {
        if change == Change::Sent {
            self.resting = true;
            cx.wake_at(cx.now() + ms(100));
        }
        self.inner.update(consumer, change, cx);
    }

    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        if self.resting { None } else { self.inner.pick(cx) }
    }

    fn woken(&mut self, _: &mut Context<'_>) {
        self.resting = false;
    }
}

/// Leaves two messages in the queue, and asks everyone for one back when a consumer joins.
#[derive(Default)]
struct Thrifty(ConsumerMap<()>);

impl DispatchPolicy for Thrifty {
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>) {
        if change == Change::Joined {
            self.0.iter().for_each(|(other, ())| cx.reclaim(other, 1));
            self.0.insert(consumer, ());
        }
    }

    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        self.0.iter().map(|(consumer, ())| consumer).next().filter(|_| cx.backlog() > 2)
    }
}

/// Holds back each consumer that joins, for up to 100 ms.
#[derive(Default)]
struct Probation {
    gate: Gate<RoundRobin>,
    newcomers: Vec<ConsumerId>,
}

impl DispatchPolicy for Probation {
    fn update(&mut self, consumer: ConsumerId, change: Change, cx: &mut Context<'_>) {
        self.gate.update(consumer, change, cx);
        if change == Change::Joined {
            self.gate.hold(consumer, cx);
            self.newcomers.push(consumer);
            cx.wake_at(cx.now() + ms(100));
        }
    }

    fn pick(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        self.gate.pick(cx)
    }

    fn woken(&mut self, cx: &mut Context<'_>) {
        self.newcomers.drain(..).for_each(|consumer| self.gate.release(consumer, cx));
    }
}

/// A gate that lost track would have its policy replaced, and the next newcomer served at once.
#[test]
fn a_gate_keeps_track_of_consumers_that_leave_while_held_or_are_paused() {
    let mut rig = rig_with(Probation::default);
    let (slow, departed) =
        (rig.worker_with(0, Table::new().with(CONSUMER_TIMEOUT, 10)), rig.worker(0));
    rig.disconnect(departed);
    rig.publish(1..=2);
    rig.expect(slow, []);
    rig.advance(ms(100));
    let jobs = rig.expect(slow, ["1", "2"]);
    rig.advance(ms(10));
    jobs.iter().for_each(|late| rig.settle(late, Verdict::Ack));
    rig.expect(slow, ["1", "2"]);

    let newcomer = rig.worker(0);
    rig.publish(3..=4);
    rig.expect(newcomer, []);
    rig.expect(slow, ["3", "4"]);
}

#[test]
fn the_others_keep_their_turns_whichever_consumer_leaves() {
    for leaver in 0..4 {
        let mut rig = rig_with(RoundRobin::default);
        let mut workers = Vec::from_iter((0..4).map(|_| rig.worker(0)));
        rig.disconnect(workers.remove(leaver));
        rig.publish(1..=3);
        for (worker, body) in workers.into_iter().zip(["1", "2", "3"]) {
            rig.expect(worker, [body]);
        }
    }
}

#[test]
fn a_policy_sees_the_backlog_and_reclaims_only_from_those_that_give_back() {
    let mut rig = rig_with(Thrifty::default);
    let willing = rig.worker_with(0, Table::new().with(REPORTS_STARTS, true));
    rig.publish(1..=4);
    rig.expect(willing, ["1", "2"]);
    let stock = rig.worker(0);
    rig.worker(0);
    let asked = |event: &Event| match event {
        Event::Notice { notice, .. } => match **notice {
            Notice::Reclaim { count, .. } => Some(count),
            _ => None,
        },
        _ => None,
    };
    assert_eq!((rig.take(willing, asked), rig.take(stock, asked)), (vec![1, 1], vec![]));
}

#[test]
fn round_robin_alone_ignores_prefetch() {
    let mut rig = rig_with(RoundRobin::default);
    let (first, second) = (rig.worker(1), rig.worker(1));
    rig.publish(1..=4);
    rig.expect(first, ["1", "3"]);
    rig.expect(second, ["2", "4"]);
}

#[test]
fn the_global_policy_alone_ignores_a_consumers_own_limit() {
    let mut rig = rig_with(<PerChannelGlobalPrefetch>::default);
    let worker = rig.worker(1);
    rig.call(worker, Call::Qos { prefetch: 3, global: true }).unwrap();
    rig.publish(1..=5);
    rig.expect(worker, ["1", "2", "3"]);
}

#[test]
fn prefetch_holds_under_a_registered_boxed_policy_that_is_woken() {
    let mut config = Config::default();
    config.register_policy("paced", || -> Box<dyn DispatchPolicy> { Box::new(Paced::default()) });
    let mut rig = Rig::with_config(config, Table::new().with(DISPATCH, "paced"));
    let worker = rig.worker(2);
    rig.publish(1..=3);
    rig.expect(worker, ["1"]);
    rig.advance(ms(99));
    rig.expect(worker, []);
    rig.advance(ms(1));
    rig.expect(worker, ["2"]);
    rig.advance(ms(1000));
    rig.expect(worker, []);

    let fault = rig.declare("other", Table::new().with(DISPATCH, "pace")).unwrap_err();
    assert_eq!(fault.code, ReplyCode::PRECONDITION_FAILED);
    assert!(fault.text.ends_with("fair, paced"), "{fault}");
}

#[test]
fn a_policy_that_picks_the_departed_is_replaced() {
    let mut registered = Config::default();
    registered.register_policy("loyal", Loyal::default);
    for mut rig in [
        rig_with(Loyal::default),
        Rig::with_config(registered, Table::new().with(DISPATCH, "loyal")),
    ] {
        let (first, second) = (rig.worker(0), rig.worker(0));
        rig.publish(1..=2);
        rig.expect(first, ["1", "2"]);
        rig.disconnect(first);
        rig.expect(second, ["1", "2"]);
    }
}

#[test]
fn a_policy_that_panics_at_any_point_loses_and_duplicates_nothing() {
    for calls_left in 1..40 {
        let mut rig = rig_with(move || Fragile { inner: RoundRobin::default(), calls_left });
        let preferred = rig.worker_with(0, Table::new().with(CONSUMER_PRIORITY, 1));
        let workers = [rig.worker(0), rig.worker(0)];
        rig.publish(0..4);
        rig.disconnect(preferred);
        rig.publish(4..8);
        let mut jobs: Vec<_> = workers.into_iter().flat_map(|worker| rig.jobs(worker)).collect();
        jobs.iter().for_each(|job| rig.settle(job, Verdict::Ack));
        jobs.sort_by_key(|job| job.body().to_owned());
        assert_eq!(
            bodies(&jobs),
            ["0", "1", "2", "3", "4", "5", "6", "7"],
            "after {calls_left} calls"
        );
        assert_eq!(rig.engine.memory(), 0);
    }
}

#[test]
fn a_consumer_on_a_full_link_is_passed_over_and_costs_a_bounded_buffer() {
    let mut rig = rig_with(RoundRobin::default);
    let (stuck, reading) = (rig.worker(0), rig.worker(0));
    let mut read = 0;
    for _ in 0..1000 {
        rig.publish(["x".repeat(10_000)]);
        read += rig.jobs(reading).len();
    }
    assert_eq!((read, rig.jobs(stuck).len()), (973, 27));
}

/// One connection consumes from `jobs` and `dead`, which each hold 200 messages of `size` bytes.
fn two_backlogs(size: usize, global_prefetch: u16) -> (Rig, fairlane_core::engine::ConnectionId) {
    let mut rig = Rig::new(Table::new());
    let worker = rig.connect();
    rig.call(worker, Call::Qos { prefetch: global_prefetch, global: true }).unwrap();
    for queue in ["jobs", "dead"] {
        (0..200).for_each(|_| {
            rig.publish_message(message(queue, "x".repeat(size), &Properties::default()))
        });
        rig.send(
            worker,
            Request::call(1, Call::Consume(Consume { queue: name(queue), ..Consume::default() })),
        );
    }
    (rig, worker)
}

#[test]
fn freed_channel_credit_rotates_among_queues() {
    let (mut rig, worker) = two_backlogs(1, 1);
    let mut served = Vec::new();
    for _ in 0..6 {
        let [job] = rig.expect(worker, ["x"]);
        served.push(job.message.routing_key()[0]);
        rig.settle(&job, Verdict::Ack);
    }
    assert_eq!(served, b"jjdjdj");
}

#[test]
fn room_on_a_link_rotates_among_queues() {
    let (mut rig, worker) = two_backlogs(300_000, 0);
    let mut events = Vec::new();
    (0..6).for_each(|_| rig.engine.take_events(rig.now(), worker, &mut events));
    let queue = |event: &Event| {
        if let Event::Deliver { message, .. } = event {
            Some(message.routing_key()[0])
        } else {
            None
        }
    };
    assert_eq!(events.iter().filter_map(queue).collect::<Vec<_>>(), b"jjdjdj");
}
