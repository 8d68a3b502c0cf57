//! `redrive`, `release`, `pause`, `resume` and `purge`.

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use fairlane::{
    Name,
    broker::{
        Death,
        ops::{ConsumerSummary, QueueSummary, Redriven},
    },
};

use super::{
    remote::Remote,
    see::{consumer_table, list_consumers},
    terminal::{Consent, counted},
};
use crate::api::{OneQueue, Paused, Purged, QueueDetail, RedriveQuery, ReleaseQuery, Released};

#[derive(clap::Args)]
pub(crate) struct Redrive {
    /// The dead-letter queue, or a queue whose own dead letters are meant
    queue: Name,
    /// Stop after this many
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Only this message, as `peek` numbers it; can be repeated
    #[arg(long = "id", value_name = "ID", value_delimiter = ',')]
    ids: Vec<u64>,
    /// Only those that died in this queue
    #[arg(long, value_name = "QUEUE")]
    origin: Option<Name>,
    /// Only those that died for this reason
    #[arg(long, value_parser = PossibleValuesParser::new(Death::ALL.map(Death::as_str)))]
    reason: Option<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    remote: Remote,
}

impl Redrive {
    pub(super) fn run(self) -> Result<()> {
        let Self { queue, limit, ids, origin, reason, consent, remote } = self;
        let detail: QueueDetail = remote.get("queue", &OneQueue { queue })?;
        let (source, origin) = match &detail.dead_letter_queues[..] {
            [target] if !detail.queue.holds_dead_letters && origin.is_none() => {
                (target, Some(detail.queue.name.clone()))
            }
            _ => (&detail.queue, origin),
        };
        let most = limit.into_iter().chain((!ids.is_empty()).then_some(ids.len()));
        let most = counted(most.fold(source.ready, usize::min), "dead letter");
        let why = reason.as_ref().map(|reason| format!(" with the reason {reason}"));
        let whither =
            origin.as_ref().map_or("the queues that they died in".into(), |it| format!("{it:?}"));
        consent.obtain(&format!(
            "This moves up to {most}{} from {:?} back to {whither}.",
            why.unwrap_or_default(),
            source.name
        ))?;

        let ids = ids.iter().map(u64::to_string).reduce(|all, id| all + "," + &id);
        let query = RedriveQuery { queue: source.name.clone(), limit, ids, origin, reason };
        let report = remote.follow("redrive", &query, |it: &Redriven| {
            format!("{} moved; {} of {} looked at", it.moved, it.examined, it.total)
        })?;
        remote.print(&report, describe_redrive)
    }
}

fn describe_redrive(report: &Redriven) -> String {
    let left = [
        (report.no_origin, "not a dead letter"),
        (report.origin_gone, "the origin has been deleted"),
        (report.origin_full, "the origin is full"),
        (report.forbidden, "no permission to write to the origin"),
        (report.unreadable, "cannot be read from the store"),
    ];
    let left = left.into_iter().filter(|(count, _)| *count > 0);
    let moved = format!("Moved {} back.", counted(report.moved, "message"));
    left.fold(moved, |text, (count, why)| format!("{text}\nLeft {count} in place: {why}."))
}

#[derive(clap::Args)]
pub(crate) struct Release {
    /// The queue
    queue: Name,
    /// Whose messages, by id, tag or connection name [default: those that have stalled]
    consumers: Vec<String>,
    /// Everyone's, stalled or not
    #[arg(long, conflicts_with = "consumers")]
    all: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    remote: Remote,
}

impl Release {
    pub(super) fn run(self) -> Result<()> {
        let (holders, mut released) = (self.holders()?, 0);
        if !holders.is_empty() {
            let held = holders.iter().map(|it| it.unacked as usize).sum();
            self.consent.obtain(&format!(
                "{}\nThis takes back {}. A job that is still running will run twice.",
                consumer_table(&holders),
                counted(held, "message")
            ))?;
        }
        for holder in holders {
            let query = ReleaseQuery { queue: holder.queue, consumer: holder.id };
            released += self.remote.post::<Released>("release", &query)?.released;
        }
        self.remote.print(&Released { released }, |_| match released {
            0 if self.consumers.is_empty() && !self.all => {
                "No consumer has stalled. Name one, or pass --all.".into()
            }
            _ => format!("Released {}.", counted(released, "message")),
        })
    }

    fn holders(&self) -> Result<Vec<ConsumerSummary>> {
        let mut holders = list_consumers(&self.remote, Some(self.queue.clone()))?;
        // A number is always an id, so that a tag such as "1" cannot stand for a second worker.
        let goes_by = |it: &ConsumerSummary, name: &String| match name.parse::<u64>() {
            Ok(id) => it.id == id,
            Err(_) => it.tag == name.as_str() || it.connection.as_ref() == Some(name),
        };
        for name in &self.consumers {
            let is_known = holders.iter().any(|it| goes_by(it, name));
            ensure!(
                is_known,
                "{:?} has no consumer {name:?}; see `fairlane consumers`",
                self.queue
            );
        }
        holders.retain(|it| match &self.consumers[..] {
            _ if it.unacked == 0 => false,
            [] => self.all || it.stalled,
            names => names.iter().any(|name| goes_by(it, name)),
        });
        Ok(holders)
    }
}

#[derive(clap::Args)]
pub(crate) struct Switch {
    /// The queue
    queue: Name,
    #[command(flatten)]
    remote: Remote,
}

impl Switch {
    pub(super) fn run(self, operation: &str) -> Result<()> {
        let queue = &self.queue;
        let outcome: Paused = self.remote.post(operation, &OneQueue { queue: queue.clone() })?;
        self.remote.print(&outcome, |outcome| match (outcome.paused, outcome.changed) {
            (true, true) => {
                format!("Paused {queue:?}, until it is resumed or the broker restarts.")
            }
            (true, false) => format!("{queue:?} was already paused."),
            (false, true) => format!("Resumed {queue:?}."),
            (false, false) => format!("{queue:?} was not paused."),
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Purge {
    /// The queue
    queue: Name,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    remote: Remote,
}

impl Purge {
    pub(super) fn run(self) -> Result<()> {
        let query = OneQueue { queue: self.queue };
        let QueueSummary { name, ready, delayed, .. } =
            self.remote.get::<QueueDetail>("queue", &query)?.queue;
        self.consent.obtain(&format!(
            "This deletes for good the {ready} ready and {delayed} delayed messages in {name:?}."
        ))?;
        let progress = |it: &Purged| format!("{} of {} deleted", it.purged, ready + delayed);
        let outcome = self.remote.follow("purge", &query, progress)?;
        self.remote.print(&outcome, |it| format!("Purged {}.", counted(it.purged, "message")))
    }
}
