//! What each queue holds.

use serde::{Deserialize, Serialize};

use super::{diagnose::Cause, span::Span};
use crate::{
    AckTimes, Counts, Message, Name, Now, Properties,
    engine::{Engine, ids::QueueId, queue::Queue, router::Routes},
    protocol::arguments::{ORPHANS_QUEUE, default_dead_letter_queue},
};

/// How many consumers, keys and deliveries one slice of a survey looks at before it stops.
const SLICE_COST: usize = 16_384;
/// What a queue costs by itself, on the same scale.
const QUEUE_COST: usize = 64;

/// One queue at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct QueueSummary {
    /// Its name.
    pub name: Name,
    /// Messages that wait for a consumer.
    pub ready: usize,
    /// Messages that workers hold.
    pub unacked: usize,
    /// Messages that wait for their time.
    pub delayed: usize,
    /// The bytes in the bodies of the ready messages.
    pub ready_bytes: u64,
    /// How long its oldest ready message has waited. Past 1,024 keys it is a lower bound.
    pub oldest: Option<Span>,
    /// Its running consumers.
    pub consumers: usize,
    /// Whether a store keeps it.
    pub stored: bool,
    /// Whether an operator has paused it.
    pub paused: bool,
    /// Whether its oldest message is a dead letter.
    pub holds_dead_letters: bool,
    /// The first reason that its messages are not moving.
    pub cause: Option<Cause>,
    /// What it has done since the broker started.
    pub counts: Counts,
    /// The times from delivery to ack. They are not serialised.
    #[serde(skip)]
    pub ack_times: AckTimes,
}

/// The queues that a listing has yet to reach.
#[derive(Debug)]
pub struct Survey(std::vec::IntoIter<QueueId>);

impl Survey {
    /// How many queues are left.
    pub fn remaining(&self) -> usize {
        self.0.len()
    }
}

impl Engine {
    /// Starts a listing of the queues that there are now, in no particular order.
    pub fn survey(&self) -> Survey {
        Survey(self.queues.ids().collect::<Vec<_>>().into_iter())
    }

    /// Adds the next few queues of `survey` to `summaries`.
    pub fn survey_slice(&self, now: Now, survey: &mut Survey, summaries: &mut Vec<QueueSummary>) {
        let mut cost = 0;
        while cost < SLICE_COST
            && let Some(id) = survey.0.next()
        {
            cost += QUEUE_COST;
            summaries.extend(self.queues.get(id).map(|it| self.summarise(it, now, &mut cost)));
        }
    }

    /// The queue called `name`.
    pub fn queue_summary(&self, now: Now, name: &str) -> Option<QueueSummary> {
        Some(self.summarise(self.queue_named(name)?, now, &mut 0))
    }

    fn summarise(&self, queue: &Queue, now: Now, cost: &mut usize) -> QueueSummary {
        let (earliest, keys_seen) = queue.ready.earliest();
        *cost += keys_seen + queue.consumers.running();
        QueueSummary {
            name: queue.declaration.name.clone(),
            ready: queue.ready.len(),
            unacked: queue.unacked,
            delayed: queue.delayed.len(),
            ready_bytes: queue.ready.body_bytes(),
            oldest: earliest.map(|earliest| Span(now.time.since(earliest))),
            consumers: queue.consumers.running(),
            stored: queue.stored.is_some(),
            paused: queue.paused,
            holds_dead_letters: queue.holds_dead_letters(),
            cause: self.findings(queue, now.time, cost).next().map(|finding| finding.cause()),
            counts: queue.counts.clone(),
            ack_times: queue.ack_times.clone(),
        }
    }

    /// The queues that `name`'s dead letters go to, if they were published under its name.
    /// Without a target, that is where workers send them by default.
    pub fn dead_letter_queues(&mut self, name: &str) -> Option<Vec<Name>> {
        let Some(target) = self.queue_named(name)?.options.dead_letter.clone() else {
            let usual = self.queue_named(&default_dead_letter_queue(name));
            return Some(Vec::from_iter(usual.map(|queue| queue.declaration.name.clone())));
        };
        let key = target.routing_key.as_deref().unwrap_or(name);
        let probe = Message::new(&target.exchange, key, Properties::NONE, &[]).ok()?;
        let (exchange, mut routes) = (self.router.find(probe.exchange()), Routes::default());
        if exchange.is_some() || target.exchange.is_empty() {
            self.route(exchange, &probe, false, &mut routes);
        }
        if routes.queues.is_empty() {
            routes.queues.extend(self.queues.find(ORPHANS_QUEUE.as_bytes()));
        }
        Some(routes.queues.iter().map(|&id| self.queues[id].declaration.name.clone()).collect())
    }
}
