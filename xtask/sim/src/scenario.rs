//! What a seed decides before anything runs.

use std::{ops::Range, time::Duration};

use fastrand::Rng;

/// The position of a queue in [`Scenario::queues`].
pub(crate) type QueueId = usize;

/// The exchange that copies a message to the first two queues.
pub(crate) const FANOUT: &str = "both";
pub(crate) const KEY_HEADER: &str = "key";

/// Ways to draw from a generator.
pub(crate) trait Draw {
    fn millis(&mut self, range: Range<u64>) -> Duration;
    fn one_in(&mut self, n: u32) -> bool;
    fn pick<T: Clone>(&mut self, options: &[T]) -> T;
}

impl Draw for Rng {
    fn millis(&mut self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.u64(range))
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.u32(..n) == 0
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.usize(..options.len())].clone()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Order {
    #[default]
    FirstIn,
    Priority,
    /// With its concurrency.
    Keyed(Option<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Length {
    DropHead(u32),
    Refuse(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Role {
    /// Publishers fill it.
    #[default]
    Work,
    /// It takes the dead letters of this queue.
    DeadLetters(QueueId),
    /// Transactions fill it. It is not read until the faults stop, since a message that was
    /// delivered just before a crash proves nothing about what was kept.
    Results,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct QueueSpec {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) order: Order,
    pub(crate) length: Option<Length>,
    pub(crate) ttl: Option<Duration>,
    pub(crate) delivery_limit: Option<u32>,
    pub(crate) backoff: Option<Duration>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) timeout_dead_letters: bool,
    pub(crate) single_active: bool,
}

impl QueueSpec {
    fn draw(name: String, rng: &mut Rng) -> Self {
        let keyed = Order::Keyed(rng.pick(&[Some(1), Some(1), Some(2), None]));
        let length = rng.u32(1..10);
        Self {
            name,
            role: Role::Work,
            order: rng.pick(&[Order::FirstIn, Order::FirstIn, Order::Priority, keyed, keyed]),
            length: rng.one_in(5).then(|| rng.pick(&[Length::DropHead, Length::Refuse])(length)),
            ttl: rng.one_in(5).then(|| rng.millis(50..2000)),
            delivery_limit: rng.one_in(3).then(|| rng.u32(..4)),
            backoff: rng.one_in(3).then(|| rng.millis(20..400)),
            timeout: rng.one_in(4).then(|| rng.millis(60..400)),
            timeout_dead_letters: rng.bool(),
            single_active: rng.one_in(10),
        }
    }
}

/// How a queue is consumed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Style {
    Prefetch(u16),
    /// With an adaptive window, giving back what it has not started.
    Concurrency(u16),
    AutoAck,
    Get,
    /// On one channel with a consumer of this other queue, under a global prefetch.
    SharedWith(QueueId),
    Worker,
    Transactions,
}

#[derive(Clone, Debug)]
pub(crate) struct Scenario {
    pub(crate) queues: Vec<QueueSpec>,
    pub(crate) work_queues: usize,
    pub(crate) consumers: Vec<(QueueId, Style)>,
    pub(crate) clients: usize,
    pub(crate) publishers: usize,
    pub(crate) longest_body: usize,
    pub(crate) memory_budget: usize,
    pub(crate) segment_size: u64,
    pub(crate) disk_latency: Duration,
    pub(crate) link_latency: Duration,
    /// How long faults go on.
    pub(crate) storm: Duration,
}

impl Scenario {
    pub(crate) fn draw(rng: &mut Rng) -> Self {
        let work_queues = rng.usize(1..=3);
        let mut queues: Vec<_> =
            (0..work_queues).map(|n| QueueSpec::draw(format!("q{n}"), rng)).collect();
        let plain = |name, role| QueueSpec { name, role, ..QueueSpec::default() };
        queues.extend((0..work_queues).map(|n| plain(format!("q{n}.dead"), Role::DeadLetters(n))));
        queues.push(plain("results".to_owned(), Role::Results));

        let mut consumers = Vec::new();
        for queue in 0..work_queues {
            let count = rng.pick(&[0, 1, 1, 2, 2, 3]);
            consumers.extend((0..count).map(|_| (queue, draw_style(rng, work_queues))));
            consumers.extend(rng.bool().then_some((work_queues + queue, Style::Prefetch(4))));
        }
        Self {
            queues,
            work_queues,
            consumers,
            clients: rng.usize(1..=3),
            publishers: rng.usize(1..=2),
            longest_body: rng.pick(&[16, 200, 1500]),
            memory_budget: rng.pick(&[4 << 10, 16 << 10, 1 << 30]),
            segment_size: 1 << rng.u8(10..14),
            disk_latency: rng.pick(&[0, 2, 40].map(Duration::from_millis)),
            link_latency: rng.pick(&[0, 1, 20].map(Duration::from_millis)),
            storm: rng.millis(500..4000),
        }
    }

    pub(crate) fn queue_named(&self, name: &[u8]) -> Option<QueueId> {
        self.queues.iter().position(|queue| queue.name.as_bytes() == name)
    }

    pub(crate) fn dead_letters_of(&self, queue: QueueId) -> Option<QueueId> {
        (queue < self.work_queues).then_some(self.work_queues + queue)
    }

    pub(crate) fn results(&self) -> QueueId {
        self.queues.len() - 1
    }

    pub(crate) fn fanout(&self) -> Range<QueueId> {
        0..self.work_queues.min(2)
    }
}

fn draw_style(rng: &mut Rng, work_queues: usize) -> Style {
    match rng.u8(..20) {
        0..6 => Style::Prefetch(rng.pick(&[0, 1, 1, 3, 10])),
        6..9 => Style::Concurrency(rng.u16(1..4)),
        9 => Style::AutoAck,
        10 => Style::Get,
        11..14 => Style::SharedWith(rng.usize(..work_queues)),
        14..17 => Style::Worker,
        _ => Style::Transactions,
    }
}
