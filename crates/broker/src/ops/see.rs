//! The operations that change nothing. Each needs read permission on its queue.

use std::ops::Range;

use fairlane_core::{
    Counts, Message, Name,
    access::Access,
    engine::inspect::{
        Cause, ConsumerSummary, Diagnosis, MessageStatus, Obituary, QueueSummary, State,
    },
};
use serde::{Deserialize, Serialize};

use super::error::OpsError;
use crate::{broker::Broker, pressure::Shortage};

/// A message, and what its queue knows of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Peeked {
    /// The message.
    pub message: Message,
    /// What its queue knows of it.
    pub status: MessageStatus,
}

impl Peeked {
    /// Where and why it last died, if it is a dead letter.
    pub fn death(&self) -> Option<Obituary> {
        self.status.dead_letter.then(|| Obituary::of(&self.message))?
    }
}

impl Broker {
    /// Every queue that the handle may read, in no particular order.
    pub fn queues(&self) -> Result<Vec<QueueSummary>, OpsError> {
        let mut survey = self.with_engine(|engine, _| engine.survey())?;
        let (mut queues, mut slice) = (Vec::with_capacity(survey.remaining()), Vec::new());
        while survey.remaining() > 0 {
            self.with_engine(|engine, now| engine.survey_slice(now, &mut survey, &mut slice))?;
            queues.extend(
                slice.drain(..).filter(|it| self.permissions.allows(Access::Read, &it.name)),
            );
        }
        Ok(queues)
    }

    /// One queue.
    pub fn queue(&self, queue: &str) -> Result<QueueSummary, OpsError> {
        self.with_queue(Access::Read, queue, |engine, now| engine.queue_summary(now, queue))
    }

    /// The totals of all the virtual host's queues, past and present, and of unroutable messages.
    pub fn counts(&self) -> Result<Counts, OpsError> {
        self.with_engine(|engine, _| engine.counts().clone())
    }

    /// The queues that `queue`'s dead letters go to, if they were published under its name.
    pub fn dead_letter_queues(&self, queue: &str) -> Result<Vec<Name>, OpsError> {
        let mut targets =
            self.with_queue(Access::Read, queue, |engine, _| engine.dead_letter_queues(queue))?;
        targets.retain(|target| self.permissions.allows(Access::Read, target));
        Ok(targets)
    }

    /// The first `limit` of a queue's consumers, and of the channels that hold what they fetched.
    pub fn consumers(&self, queue: &str, limit: usize) -> Result<Vec<ConsumerSummary>, OpsError> {
        let mut consumers = Vec::new();
        loop {
            let added = self.with_queue(Access::Read, queue, |engine, now| {
                engine.consumer_slice(now, queue, consumers.len(), &mut consumers)
            })?;
            if added == 0 || consumers.len() >= limit {
                consumers.truncate(limit);
                return Ok(consumers);
            }
        }
    }

    /// Why a queue's messages are not moving, most telling first. A healthy queue has no reason.
    pub fn why(&self, queue: &str) -> Result<Vec<Diagnosis>, OpsError> {
        let mut reasons =
            self.with_queue(Access::Read, queue, |engine, now| engine.why(now, queue))?;
        reasons.extend(self.why_blocked());
        Ok(reasons)
    }

    /// Why publishers are blocked, if they are.
    pub fn why_blocked(&self) -> Option<Diagnosis> {
        let (cause, reason) = match self.shortage()? {
            Shortage::Memory => {
                let budget = self.limits().memory_budget as f64 / f64::from(1 << 20);
                (Cause::LowMemory, format!("messages fill the memory budget of {budget:.1} MiB"))
            }
            Shortage::Disk => (Cause::LowDisk, "the store is low on disk space".into()),
        };
        Some(Diagnosis::new(cause, format!("Publishers are blocked, because {reason}.")))
    }

    /// A queue's messages in `state` whose positions are in `range`. Nothing is marked or moved.
    ///
    /// One call gives at most 1,000 messages and about 4 MiB, so ask again from where it ended.
    /// A message that leaves while it is read from the store, or is damaged there, is left out.
    pub async fn peek(
        &self,
        queue: &str,
        state: State,
        range: Range<usize>,
    ) -> Result<Vec<Peeked>, OpsError> {
        self.permit(Access::Read, queue)?;
        let reading = self.host()?.read(|engine, now| engine.peek(now, queue, state, range));
        let Some(seen) = self.assisting(reading).await else {
            return self.with_queue(Access::Read, queue, |_, _| None);
        };
        let peeked = |(status, message): (_, Option<_>)| Some(Peeked { message: message?, status });
        Ok(seen.into_iter().filter_map(peeked).collect())
    }
}
