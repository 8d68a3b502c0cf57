//! Running totals of what queues have done.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::delivery::{Death, Exit, Removal};

const DEATHS: usize = Death::ALL.len();
const SIMPLE_EXITS: [Exit; 8] = [
    Exit::Acked,
    Exit::AutoAcked,
    Exit::Unroutable,
    Exit::Refused,
    Exit::Removed(Removal::Purged),
    Exit::Removed(Removal::QueueDeleted),
    Exit::Removed(Removal::Damaged),
    Exit::Removed(Removal::Moved),
];

/// How many messages have come and gone, for one queue or a whole virtual host.
///
/// A message that is routed to three queues counts three times. `published` is always the sum of
/// the exits and the messages that are still held.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "NamedCounts", into = "NamedCounts")]
#[non_exhaustive]
pub struct Counts {
    /// Messages that arrived: published, dead-lettered here, or recovered from a store.
    pub published: u64,
    /// Deliveries and gets.
    pub delivered: u64,
    /// Deliveries that came back to be tried again.
    pub requeued: u64,
    exits: [u64; SIMPLE_EXITS.len() + 3 * DEATHS],
}

impl Counts {
    /// How many messages left by `exit`.
    pub fn exited(&self, exit: Exit) -> u64 {
        self.exits[index(exit)]
    }

    /// Every exit, with how many left by it.
    pub fn exits(&self) -> impl Iterator<Item = (Exit, u64)> {
        let deaths = [Exit::DeadLettered, Exit::Orphaned, Exit::Discarded];
        let deaths = deaths.into_iter().flat_map(|exit| Death::ALL.map(exit));
        SIMPLE_EXITS.into_iter().chain(deaths).map(|exit| (exit, self.exited(exit)))
    }

    #[inline]
    pub(crate) fn count_exit(&mut self, exit: Exit) {
        self.exits[index(exit)] += 1;
    }
}

impl fmt::Debug for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let NamedCounts { published, delivered, requeued, exits } = self.clone().into();
        f.debug_struct("Counts")
            .field("published", &published)
            .field("delivered", &delivered)
            .field("requeued", &requeued)
            .field("exits", &exits)
            .finish()
    }
}

/// The serialised form: exits go by names such as `acked` and `discarded.expired`, unless zero.
#[derive(Serialize, Deserialize)]
struct NamedCounts {
    published: u64,
    delivered: u64,
    requeued: u64,
    exits: BTreeMap<String, u64>,
}

fn full_name(exit: Exit) -> String {
    let (name, death) = exit.name();
    death.map_or_else(|| name.into(), |death| format!("{name}.{}", death.as_str()))
}

impl From<Counts> for NamedCounts {
    fn from(counts: Counts) -> Self {
        let taken = counts.exits().filter(|(_, count)| *count > 0);
        let exits = taken.map(|(exit, count)| (full_name(exit), count)).collect();
        let Counts { published, delivered, requeued, .. } = counts;
        Self { published, delivered, requeued, exits }
    }
}

impl From<NamedCounts> for Counts {
    fn from(NamedCounts { published, delivered, requeued, exits }: NamedCounts) -> Self {
        let mut counts = Self { published, delivered, requeued, ..Self::default() };
        for (exit, _) in Self::default().exits() {
            counts.exits[index(exit)] = exits.get(&full_name(exit)).copied().unwrap_or(0);
        }
        counts
    }
}

#[inline]
fn index(exit: Exit) -> usize {
    let dead = |group: usize, death: Death| SIMPLE_EXITS.len() + group * DEATHS + death as usize;
    match exit {
        Exit::Acked => 0,
        Exit::AutoAcked => 1,
        Exit::Unroutable => 2,
        Exit::Refused => 3,
        Exit::Removed(removal) => 4 + removal as usize,
        Exit::DeadLettered(death) => dead(0, death),
        Exit::Orphaned(death) => dead(1, death),
        Exit::Discarded(death) => dead(2, death),
    }
}

/// A histogram of the time from delivery to ack. Each bucket is four times as wide as the last.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AckTimes {
    buckets: [u64; Self::BUCKETS],
    total: Duration,
}

impl AckTimes {
    const BUCKETS: usize = 14;
    /// The first bucket ends at 2 to this power nanoseconds: 66 µs. The last bound is 18 minutes.
    const FIRST_BOUND_LOG2: usize = 16;

    /// Each bucket's exclusive upper bound, which the last one lacks, and its own count.
    pub fn buckets(&self) -> impl Iterator<Item = (Option<Duration>, u64)> {
        self.buckets.into_iter().enumerate().map(|(bucket, count)| {
            let bound = Duration::from_nanos(1 << (Self::FIRST_BOUND_LOG2 + 2 * bucket));
            ((bucket + 1 < Self::BUCKETS).then_some(bound), count)
        })
    }

    /// The sum of all the times.
    pub fn total(&self) -> Duration {
        self.total
    }

    #[inline]
    pub(crate) fn record(&mut self, time: Duration) {
        let bits = u128::BITS - (time.as_nanos() >> Self::FIRST_BOUND_LOG2).leading_zeros();
        self.buckets[(bits.div_ceil(2) as usize).min(Self::BUCKETS - 1)] += 1;
        self.total = self.total.saturating_add(time);
    }
}
