//! The checkers. They know only what applications did and what crossed the links.
//!
//! A rule is applied only where the outcome is certain. An ack, for instance, is not binding if
//! its link broke before the broker dealt with it, or if its delivery may have timed out.

mod accounts;
mod events;
mod log;
mod rules;
mod wire;

use std::{collections::BTreeMap, fmt, ops::Range, sync::Arc, time::Duration};

use fairlane_transport_mem::Clock;

pub(crate) use self::wire::LinkId;
use self::{accounts::Transaction, log::Log, wire::Connection};
use crate::scenario::{QueueId, Scenario};

pub(crate) type JobId = usize;

/// A message as its publisher means it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Job {
    pub(crate) queues: Range<QueueId>,
    pub(crate) len: usize,
    pub(crate) transient: bool,
    pub(crate) delay: Option<Duration>,
    pub(crate) ttl: Option<Duration>,
    pub(crate) priority: u8,
    pub(crate) key: Option<i32>,
}

/// What became of a publish.
#[derive(Default)]
struct Account {
    job: Job,
    arrival: Option<Arrival>,
    confirmed_at: Option<Duration>,
    refused: bool,
}

/// How a publish reached the broker.
#[derive(Clone, Copy)]
struct Arrival {
    /// Publishes keep their order only on one channel.
    channel: (LinkId, u16),
    number: usize,
    at: Duration,
    life: u32,
}

/// One job in one queue.
type CopyId = (JobId, QueueId);

#[derive(Default)]
struct Copy {
    deliveries: u32,
    releases: u32,
    /// How often an application began work on it.
    starts: u32,
    /// Whether an application has done it, and whether the broker has had an ack for it.
    finished: bool,
    acked: bool,
    rejected: bool,
    /// Whether it is known to have become a dead letter.
    died: bool,
    /// A worker has published it to this queue itself, which it may do more than once.
    republished: bool,
    /// Whether its next delivery must be marked redelivered.
    seen: bool,
    /// Since when it has certainly been gone from its queue.
    gone: Option<Gone>,
    certain: Certain,
}

#[derive(Clone, Copy, PartialEq)]
enum Gone {
    /// A restart may bring it back, since its move to the dead letters may be incomplete.
    Dying,
    /// Only a crash before the next sync can bring it back.
    Since(Duration),
    ForGood,
}

/// What a clean restart must keep, and a crash may lose.
#[derive(Clone, Copy, Default)]
struct Certain {
    /// It waits to be retried until then.
    not_before: Duration,
    failures: u32,
    /// Its count of attempts, for as long as no more workers are lost than this.
    attempts: Option<(i64, u32)>,
}

pub(crate) struct Ledger {
    pub(crate) log: Log,
    scenario: Arc<Scenario>,
    clock: Clock,
    /// Counts restarts.
    life: u32,
    accounts: Vec<Account>,
    arrivals: usize,
    copies: BTreeMap<CopyId, Copy>,
    transactions: Vec<Transaction>,
    /// The links that are up.
    connections: BTreeMap<LinkId, Connection>,
    links_opened: LinkId,
    /// The queue of each consumer that there has been.
    consumers: BTreeMap<(LinkId, u16, String), QueueId>,
    /// Counts ended channels, each of which may have taken unseen deliveries with it.
    workers_lost: u32,
    /// This life's deliveries whose order is fixed: when, and whether it was their first.
    ordered: Vec<(CopyId, Duration, bool)>,
}

impl Ledger {
    pub(crate) fn new(scenario: Arc<Scenario>, clock: Clock, trace: bool) -> Self {
        Self {
            log: Log::new(trace),
            scenario,
            clock,
            life: 0,
            accounts: Vec::new(),
            arrivals: 0,
            copies: BTreeMap::new(),
            transactions: Vec::new(),
            connections: BTreeMap::new(),
            links_opened: 0,
            consumers: BTreeMap::new(),
            workers_lost: 0,
            ordered: Vec::new(),
        }
    }

    fn now(&self) -> Duration {
        self.clock.elapsed()
    }

    pub(crate) fn note(&mut self, what: &'static str, detail: fmt::Arguments<'_>) {
        self.log.note(self.now(), what, detail);
    }

    pub(crate) fn has_noted(&self, what: &str) -> bool {
        self.log.tally.contains_key(what)
    }

    pub(crate) fn violation(&mut self, text: String) {
        self.note("VIOLATION", format_args!("{text}"));
        self.log.violation.get_or_insert(text);
    }

    fn broken(&mut self, rule: &str, (job, queue): CopyId, how: &str) {
        self.violation(format!("{rule}: job {job} in {} {how}", self.scenario.queues[queue].name));
    }

    pub(crate) fn deliveries(&self) -> u32 {
        self.copies.values().map(|copy| copy.deliveries).sum()
    }

    fn copy(&mut self, id: CopyId) -> &mut Copy {
        self.copies.entry(id).or_default()
    }

    /// Opens an account for a job, and returns the body to publish.
    pub(crate) fn plan(&mut self, job: Job) -> (JobId, Vec<u8>) {
        let (id, len) = (self.accounts.len(), job.len);
        self.accounts.push(Account { job, ..Account::default() });
        (id, body(id, len))
    }

    /// The job whose body is exactly this.
    fn identify(&self, bytes: &[u8]) -> Option<JobId> {
        let id = u32::from_be_bytes(*bytes.first_chunk()?) as usize;
        (body(id, self.accounts.get(id)?.job.len) == bytes).then_some(id)
    }

    fn expect_job(&mut self, bytes: &[u8]) -> Option<JobId> {
        let id = self.identify(bytes);
        if id.is_none() {
            self.violation(format!("body: {bytes:?} was never published"));
        }
        id
    }

    /// The broker has started again. After a crash, only what it had by `synced_by` is certain.
    pub(crate) fn restart(&mut self, synced_by: Option<Duration>) {
        self.life += 1;
        self.ordered.clear();
        for (&(_, queue), copy) in &mut self.copies {
            copy.gone = match (copy.gone, synced_by) {
                (None | Some(Gone::Dying), _) => None,
                (Some(Gone::Since(at)), Some(synced_by)) if at >= synced_by => None,
                _ => Some(Gone::ForGood),
            };
            if synced_by.is_some() {
                copy.certain = Certain::default();
                // The move may have been undone, and the next makes a new dead letter.
                copy.seen &= queue < self.scenario.work_queues;
            }
        }
    }
}

fn body(id: JobId, len: usize) -> Vec<u8> {
    let mut body = vec![id as u8 | 1; 4 + len];
    body[..4].copy_from_slice(&(id as u32).to_be_bytes());
    body
}
