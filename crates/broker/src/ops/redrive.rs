//! Sending dead letters back where they came from.

use std::collections::BTreeSet;

use fairlane_core::{
    Message, Name,
    access::Access,
    delivery::Death,
    engine::inspect::{Letter, Return, Returned},
};
use serde::{Deserialize, Serialize};

use super::{error::OpsError, scope::give_way};
use crate::{broker::Broker, pressure::Shortage};

/// What permissions call the exchange that reaches every queue.
const DEFAULT_EXCHANGE: &str = "amq.default";

/// Which dead letters to send back. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Redrive {
    limit: Option<usize>,
    ids: Option<BTreeSet<u64>>,
    origin: Option<Name>,
    reason: Option<Death>,
}

impl Redrive {
    /// Every dead letter.
    pub fn all() -> Self {
        Self::default()
    }

    /// Stops once this many have moved.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Only those with these [ids](super::MessageStatus::id).
    pub fn ids(self, ids: impl IntoIterator<Item = u64>) -> Self {
        Self { ids: Some(ids.into_iter().collect()), ..self }
    }

    /// Only those that died in this queue.
    pub fn origin(self, queue: Name) -> Self {
        Self { origin: Some(queue), ..self }
    }

    /// Only those that died for this reason.
    pub fn reason(self, reason: Death) -> Self {
        Self { reason: Some(reason), ..self }
    }

    fn wants_id(&self, id: u64) -> bool {
        self.ids.as_ref().is_none_or(|ids| ids.contains(&id))
    }

    fn wants(&self, letter: &Return) -> bool {
        self.origin.as_ref().is_none_or(|origin| *origin == letter.origin)
            && self.reason.is_none_or(|reason| reason.as_str() == letter.reason)
    }
}

/// How far a redrive has got. Whatever has not moved is still in its place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Redriven {
    /// The messages that were ready in the queue when it began.
    pub total: usize,
    /// Those that it has looked at.
    pub examined: usize,
    /// Those that are back in their origins.
    pub moved: usize,
    /// Those that are no dead letters, or do not say where they died.
    pub no_origin: usize,
    /// Those whose origin has been deleted.
    pub origin_gone: usize,
    /// Those whose origin is at its length limit, or could keep them only in memory that is short.
    pub origin_full: usize,
    /// Those whose origin the handle may not write to.
    pub forbidden: usize,
    /// Those that the store could not read.
    pub unreadable: usize,
}

impl Broker {
    /// Moves the dead letters that are ready in `queue` to the backs of the queues that they died
    /// in, as they were first published: with no failed attempts and no `x-death`.
    ///
    /// Each move is atomic, even across a crash. A letter that dies again meanwhile is not moved
    /// again. `progress` hears of each slice once the store has made it safe. Needs read permission
    /// on `queue`, and write permission on the origin or on the default exchange.
    pub async fn redrive(
        &self,
        queue: &str,
        which: &Redrive,
        progress: impl FnMut(&Redriven),
    ) -> Result<Redriven, OpsError> {
        let report = self.assisting(self.redrive_slices(queue, which, progress)).await?;
        tracing::info!(virtual_host = ?self.virtual_host, ?queue, ?report, "redrove dead letters");
        Ok(report)
    }

    async fn redrive_slices(
        &self,
        queue: &str,
        which: &Redrive,
        mut progress: impl FnMut(&Redriven),
    ) -> Result<Redriven, OpsError> {
        let mut sweep =
            self.with_queue(Access::Read, queue, |engine, now| engine.sweep(now, queue))?;
        let (host, mut report) =
            (self.host()?, Redriven { total: sweep.total, ..Redriven::default() });
        let limit = which.limit.into_iter().chain(which.ids.as_ref().map(BTreeSet::len)).min();
        let limit = limit.unwrap_or(usize::MAX);
        while !sweep.is_done() && report.moved < limit {
            if self.shortage() == Some(Shortage::Disk) {
                return Err(OpsError::LowOnDisk);
            }
            let room = limit - report.moved;
            // Only a letter's payload tells whether it is wanted, so a filter reads on past `room`.
            let most =
                if which.origin.is_some() || which.reason.is_some() { usize::MAX } else { room };
            let letters = host.read(|engine, _| {
                Some(engine.sweep_slice(&mut sweep, most, |id| which.wants_id(id)))
            });
            let letters = letters.await.ok_or(OpsError::Stopped)?;
            let mut returns = self.address(letters, which, &mut report);
            report.no_origin += std::mem::take(&mut sweep.not_dead);
            while !returns.is_empty() && report.moved < limit {
                let batch = returns.drain(..returns.len().min(limit - report.moved)).collect();
                let spare_memory = self.shortage().is_none();
                let moving =
                    host.write(|engine, now| engine.send_back(now, &sweep, batch, spare_memory));
                let (outcomes, is_safe) = moving.await.ok_or(OpsError::Stopped)?;
                if !is_safe {
                    return self.with_engine(|_, _| ()).and(Err(OpsError::LowOnDisk));
                }
                outcomes.into_iter().for_each(|outcome| report.count(outcome));
            }
            report.examined = sweep.examined;
            progress(&report);
            give_way().await;
        }
        Ok(report)
    }

    /// Reads and rewrites the letters, which is the slow part and needs no lock.
    fn address(
        &self,
        letters: Vec<(Letter, Option<Message>)>,
        which: &Redrive,
        report: &mut Redriven,
    ) -> Vec<Return> {
        let may_write = |name: &str| self.permissions.allows(Access::Write, name);
        let writes_anywhere = may_write(DEFAULT_EXCHANGE);
        let mut returns = Vec::with_capacity(letters.len());
        for (letter, message) in letters {
            match message.map(|message| letter.address(&message)) {
                None => report.unreadable += 1,
                Some(None) => report.no_origin += 1,
                Some(Some(letter)) if !which.wants(&letter) => {}
                Some(Some(letter)) if writes_anywhere || may_write(&letter.origin) => {
                    returns.push(letter)
                }
                Some(Some(_)) => report.forbidden += 1,
            }
        }
        returns
    }
}

impl Redriven {
    fn count(&mut self, outcome: Returned) {
        match outcome {
            Returned::Moved => self.moved += 1,
            Returned::OriginGone => self.origin_gone += 1,
            Returned::OriginFull => self.origin_full += 1,
            Returned::Vanished => {}
        }
    }
}
