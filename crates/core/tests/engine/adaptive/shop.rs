//! Modelled workers at the far ends of modelled links, in virtual time.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use fairlane_core::{
    Table, Time,
    engine::{ConnectionId, Session},
    protocol::{
        Call, Consume, Event, Notice, Request, Verdict,
        arguments::{CONCURRENCY, DISPATCH, REPORTS_STARTS},
    },
};

use crate::rig::{Rig, name};

#[derive(Clone, Debug)]
pub(super) struct Load {
    /// How long each job takes a worker whose slowness is 1.
    pub(super) jobs: Vec<Duration>,
    pub(super) slowness: Vec<f64>,
    pub(super) concurrency: usize,
    pub(super) round_trip: Duration,
    /// The first worker's slowness once half the jobs are done.
    pub(super) later_slowness: Option<f64>,
    pub(super) habit: Habit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Habit {
    AcksEach,
    /// Acks only when this many jobs are done.
    AcksEvery(usize),
    /// Acks only when it has run out of jobs.
    AcksWhenIdle,
    /// Never acks its first so many jobs.
    Keeps(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Setting {
    Prefetch(u16),
    Adaptive,
    /// Says its concurrency and gives jobs back, on a queue that names no policy.
    Worker,
}

pub(super) struct Outcome {
    pub(super) finished: Duration,
    /// The most that each worker held at once.
    pub(super) most_held: Vec<usize>,
}

enum Happening {
    Arrives(Event),
    Finishes(u64),
    Heard(Vec<Request>),
}

#[derive(Default)]
struct Worker {
    id: ConnectionId,
    buffer: VecDeque<(u64, usize)>,
    running: usize,
    finished: usize,
    unsent_acks: Vec<u64>,
    most_held: usize,
}

struct Shop<'a> {
    load: &'a Load,
    rig: Rig,
    workers: Vec<Worker>,
    calendar: BTreeMap<(Duration, usize), (usize, Happening)>,
    entries: usize,
    done: usize,
}

pub(super) fn run(load: &Load, setting: Setting) -> Outcome {
    let mut rig = Rig::new(if setting == Setting::Adaptive {
        Table::new().with(DISPATCH, "adaptive")
    } else {
        Table::new()
    });
    let join = |_| {
        let id = rig.connect_as(Session { round_trip: load.round_trip, ..Session::default() });
        let mut consume = Consume { queue: name("jobs"), ..Consume::default() };
        match setting {
            Setting::Prefetch(prefetch) => {
                _ = rig.call(id, Call::Qos { prefetch, global: false }).unwrap()
            }
            Setting::Adaptive => {}
            Setting::Worker => {
                consume.arguments = Table::new()
                    .with(CONCURRENCY, load.concurrency as u32)
                    .with(REPORTS_STARTS, true);
            }
        }
        rig.call(id, Call::Consume(consume)).unwrap();
        Worker { id, ..Worker::default() }
    };
    let workers = load.slowness.iter().map(join).collect();
    rig.publish_at_once(0..load.jobs.len());
    let mut shop = Shop { load, rig, workers, calendar: BTreeMap::new(), entries: 0, done: 0 };
    while shop.done < load.jobs.len() {
        shop.step();
    }
    Outcome {
        finished: shop.rig.elapsed,
        most_held: shop.workers.iter().map(|worker| worker.most_held).collect(),
    }
}

impl Shop<'_> {
    fn plan(&mut self, after: Duration, worker: usize, happening: Happening) {
        self.entries += 1;
        self.calendar.insert((self.rig.elapsed + after, self.entries), (worker, happening));
    }

    fn step(&mut self) {
        let mut events = Vec::new();
        while let Some(index) =
            self.workers.iter().position(|worker| self.rig.engine.has_events(worker.id))
        {
            self.rig.engine.take_events(self.rig.now(), self.workers[index].id, &mut events);
            events.drain(..).for_each(|event| {
                self.plan(self.load.round_trip / 2, index, Happening::Arrives(event))
            });
        }
        self.rig.engine.drain_woken().for_each(drop);
        let deadline = self.rig.engine.next_deadline().map(|deadline| deadline.since(Time::ZERO));
        let next = self
            .calendar
            .first_entry()
            .filter(|next| deadline.is_none_or(|deadline| next.key().0 < deadline));
        let Some(((at, _), (worker, happening))) = next.map(|next| next.remove_entry()) else {
            self.rig.elapsed =
                deadline.filter(|at| at.as_secs() < 100_000).expect("the queue has stalled");
            return self.rig.engine.advance(self.rig.now());
        };
        self.rig.elapsed = at;
        match happening {
            Happening::Heard(requests) => {
                self.rig.engine.handle(self.rig.now(), self.workers[worker].id, requests)
            }
            Happening::Arrives(event) => self.receive(worker, event),
            Happening::Finishes(tag) => self.finish(worker, tag),
        }
        self.start_jobs(worker);
    }

    fn receive(&mut self, index: usize, event: Event) {
        let worker = &mut self.workers[index];
        match event {
            Event::Deliver { tag, message, .. } => {
                worker
                    .buffer
                    .push_back((tag, str::from_utf8(message.body()).unwrap().parse().unwrap()));
                worker.most_held = worker.most_held.max(worker.buffer.len() + worker.running);
            }
            Event::Notice { notice, .. } => {
                let Notice::Reclaim { count, .. } = *notice else { return };
                let kept = worker.buffer.len().saturating_sub(count as usize);
                let released = worker.buffer.drain(kept..).map(|(tag, _)| tag).collect();
                self.settle(index, released, &Verdict::Release);
            }
            _ => {}
        }
    }

    fn finish(&mut self, index: usize, tag: u64) {
        let worker = &mut self.workers[index];
        self.done += 1;
        worker.running -= 1;
        worker.finished += 1;
        worker.unsent_acks.push(tag);
        match self.load.habit {
            Habit::Keeps(kept) if worker.finished <= kept => return worker.unsent_acks.clear(),
            Habit::AcksEvery(batch) if worker.unsent_acks.len() < batch => return,
            Habit::AcksWhenIdle if !worker.buffer.is_empty() => return,
            _ => {}
        }
        let acked = std::mem::take(&mut worker.unsent_acks);
        self.settle(index, acked, &Verdict::Ack);
    }

    fn settle(&mut self, worker: usize, tags: Vec<u64>, verdict: &Verdict) {
        let settle =
            |tag| Request::Settle { channel: 1, tag, multiple: false, verdict: verdict.clone() };
        self.plan(
            self.load.round_trip / 2,
            worker,
            Happening::Heard(tags.into_iter().map(settle).collect()),
        );
    }

    fn start_jobs(&mut self, index: usize) {
        let changed =
            self.load.later_slowness.filter(|_| index == 0 && self.done > self.load.jobs.len() / 2);
        while self.workers[index].running < self.load.concurrency
            && let Some((tag, job)) = self.workers[index].buffer.pop_front()
        {
            self.workers[index].running += 1;
            let takes = self.load.jobs[job].mul_f64(changed.unwrap_or(self.load.slowness[index]));
            self.plan(takes, index, Happening::Finishes(tag));
        }
    }
}
