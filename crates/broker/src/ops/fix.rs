//! Pausing, releasing and purging.

use fairlane_core::access::Access;

use super::{error::OpsError, scope::give_way};
use crate::broker::Broker;

impl Broker {
    /// Stops a queue's deliveries and gets, until it is resumed or the broker restarts. Publishes,
    /// acks and expiry go on. Needs configure permission. Returns whether it was running.
    pub fn pause(&self, queue: &str) -> Result<bool, OpsError> {
        self.set_paused(queue, true)
    }

    /// Undoes [`pause`](Self::pause). Returns whether the queue was paused.
    pub fn resume(&self, queue: &str) -> Result<bool, OpsError> {
        self.set_paused(queue, false)
    }

    fn set_paused(&self, queue: &str, paused: bool) -> Result<bool, OpsError> {
        let before = self.with_queue(Access::Configure, queue, |engine, now| {
            engine.set_paused(now, queue, paused)
        })?;
        if before != paused {
            let verb = if paused { "paused" } else { "resumed" };
            tracing::info!(virtual_host = ?self.virtual_host, ?queue, "{verb} a queue");
        }
        Ok(before != paused)
    }

    /// Takes back what the consumer with this [`id`](super::ConsumerSummary::id) holds, and returns
    /// how many messages that was. Needs configure permission.
    ///
    /// They are ready again in their old places, and have lost no attempt. The consumer gets
    /// nothing new until it has settled them, which then has no effect, or has left.
    pub async fn release(&self, queue: &str, id: u64) -> Result<usize, OpsError> {
        let release = self.with_queue(Access::Configure, queue, |engine, now| {
            engine.queue_summary(now, queue).map(|_| engine.release(queue, id))
        })?;
        let mut release =
            release.ok_or_else(|| OpsError::NoConsumer { queue: queue.into(), id })?;
        let messages = release.remaining();
        tracing::info!(virtual_host = ?self.virtual_host, ?queue, consumer = id, messages, "releasing");
        while release.remaining() > 0 {
            self.with_engine(|engine, now| engine.release_slice(now, &mut release))?;
            self.assisting(give_way()).await;
        }
        Ok(messages)
    }

    /// Deletes a queue's ready and delayed messages, and returns how many. Needs read permission.
    ///
    /// `progress` is told the number so far after each slice.
    pub async fn purge(
        &self,
        queue: &str,
        mut progress: impl FnMut(usize),
    ) -> Result<usize, OpsError> {
        let mut sweep =
            self.with_queue(Access::Read, queue, |engine, now| engine.sweep(now, queue))?;
        let (host, mut purged) = (self.host()?, 0);
        while !sweep.is_done() {
            let slice = host.write(|engine, now| engine.purge_slice(now, &mut sweep));
            // A full disk is no reason to stop: purging is how it gets room.
            let (count, _) = self.assisting(slice).await.ok_or(OpsError::Stopped)?;
            purged += count;
            progress(purged);
            give_way().await;
        }
        tracing::info!(virtual_host = ?self.virtual_host, ?queue, purged, "purged a queue");
        Ok(purged)
    }
}
