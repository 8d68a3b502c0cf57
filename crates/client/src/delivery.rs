//! A job that is waiting for its verdict.

use std::{future::poll_fn, mem, ops::Deref, sync::Arc, task::Poll, time::Duration};

use fairlane_core::{
    encoding::clip,
    protocol::Verdict,
    runtime::{assisted, deadline},
};

use crate::{
    error::{Error, Result},
    job::Job,
    session::{Parcel, Receipt, Session, Settled},
    shared::Lease,
};

/// How long a message waits when it is dropped unsettled and has been delivered before.
const DROP_PACE: Duration = Duration::from_millis(250);
/// The longest that a delivery is held in the client. RabbitMQ closes the channel of a delivery
/// that is 30 minutes old.
const MAX_HOLD: Duration = Duration::from_secs(15 * 60);
/// The most bytes of a rejection's reason that are kept.
const MAX_REASON_LEN: usize = 1024;

/// A [`Job`] that the broker hides from all others until it is settled.
///
/// Each way to settle it consumes it, and takes effect as it is called. Settlements travel in the
/// background: [`Client::close`](crate::Client::close) waits for them.
///
/// If it is dropped unsettled, by a panic too, it is requeued as a failed attempt: at once the
/// first time, and 250 ms later from then on, so that a poison job cannot spin.
#[derive(Debug)]
#[must_use = "a delivery that is dropped counts as a failed attempt"]
pub struct Delivery {
    job: Job,
    pub(crate) lease: Arc<Lease>,
    pub(crate) receipt: Receipt,
    duty: Duty,
}

/// What is still owed to the broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Duty {
    Settle {
        /// Whether the queue paces failed messages itself.
        backs_off: bool,
    },
    /// The broker forgot the message as it sent it.
    AutoAcked,
    Done,
}

impl Delivery {
    #[inline]
    pub(crate) fn new(lease: Arc<Lease>, receipt: Receipt, parcel: Parcel, duty: Duty) -> Self {
        let job = Job { message: parcel.message, redelivered: parcel.redelivered };
        Self { job, lease, receipt, duty }
    }

    /// The job is done, and the broker may forget it.
    #[inline]
    pub fn ack(self) -> impl Future<Output = Result<Settled>> + Send + Unpin {
        self.settle(Verdict::Ack)
    }

    /// Acks them all. Where nothing between them is unsettled, one multiple ack is sent. The
    /// result is [`Settled::Stale`] if any of them is.
    pub async fn ack_all(deliveries: impl IntoIterator<Item = Self>) -> Result<Settled> {
        let mut deliveries = Vec::from_iter(deliveries);
        deliveries.sort_by_key(|delivery| delivery.receipt);
        let mut outcome = Ok(Settled::Sent);
        for run in deliveries.chunk_by_mut(|a, b| Arc::ptr_eq(&a.lease, &b.lease)) {
            let connection = run[0].lease.connection.clone();
            connection.with(|session| {
                for delivery in run {
                    let settled = delivery.settle_in(session, Verdict::Ack);
                    if outcome.is_ok() && !matches!(settled, Ok(Settled::Sent)) {
                        outcome = settled;
                    }
                }
            });
            assisted(&*connection.runtime, async {}).await;
        }
        outcome
    }

    /// The attempt has failed, and the job should be tried again: after the queue's backoff, if
    /// it has one, and within its delivery limit.
    pub fn retry(self) -> impl Future<Output = Result<Settled>> + Send + Unpin {
        self.settle(Verdict::Fail)
    }

    /// Like [`retry`](Self::retry), but the job first waits this long.
    ///
    /// RabbitMQ cannot do that, so the client holds the delivery meanwhile, against its prefetch
    /// and for at most 15 minutes. A longer wait is an error there, and drops the delivery.
    pub fn retry_after(
        mut self,
        wait: Duration,
    ) -> impl Future<Output = Result<Settled>> + Send + Unpin {
        let settled = self.retry_later(wait);
        self.report(settled)
    }

    /// The job was never started. It goes back to its place, and no attempt is counted.
    ///
    /// On a replicated queue, RabbitMQ 4.2 does count one.
    pub fn release(self) -> impl Future<Output = Result<Settled>> + Send + Unpin {
        self.settle(Verdict::Release)
    }

    /// The job can never be done. It is dead-lettered, or discarded if its queue has no
    /// dead-letter target.
    pub fn reject(self) -> impl Future<Output = Result<Settled>> + Send + Unpin {
        self.settle(Verdict::Reject)
    }

    /// Like [`reject`](Self::reject), and the dead letter's `x-rejection-reason` header shows the
    /// first 1,024 bytes of `reason`.
    ///
    /// On RabbitMQ the reason is logged instead.
    pub fn reject_because(
        mut self,
        reason: &str,
    ) -> impl Future<Output = Result<Settled>> + Send + Unpin + use<> {
        let settled = self.settle_now(Verdict::RejectBecause(shortened(reason).into()));
        if matches!(settled, Ok(Settled::Approximated)) {
            tracing::warn!(?reason, "rejected a job; this broker cannot record the reason");
        }
        self.report(settled)
    }

    /// Moves the deadline that the queue's timeout has set to `by` from now. RabbitMQ cannot.
    pub async fn extend(&self, by: Duration) -> Result<()> {
        let Lease { connection, id } = &*self.lease;
        self.check_unsettled()?;
        let extended = connection.with(|session| session.extend(*id, self.receipt, by));
        assisted(&*connection.runtime, async { extended }).await
    }

    /// Whether its connection or channel has closed, so that the broker has requeued it already.
    pub fn is_stale(&self) -> bool {
        let Lease { connection, id } = &*self.lease;
        self.check_unsettled().is_ok() && connection.with(|s| s.is_stale(*id, self.receipt))
    }

    pub(crate) fn check_unsettled(&self) -> Result<()> {
        match self.duty {
            Duty::Settle { .. } => Ok(()),
            _ => Err(Error::invalid("the broker keeps nothing of a delivery with auto-ack")),
        }
    }

    /// For a verdict that has been sent some other way.
    pub(crate) fn disarm(&mut self) {
        self.duty = Duty::Done;
    }

    #[inline]
    fn settle(mut self, verdict: Verdict) -> impl Future<Output = Result<Settled>> + Send + Unpin {
        let settled = self.settle_now(verdict);
        self.report(settled)
    }

    #[inline]
    fn settle_now(&mut self, verdict: Verdict) -> Result<Settled> {
        let settled = self.lease.connection.with(|session| self.verdict_to(session, verdict));
        self.disarm();
        settled
    }

    fn settle_in(&mut self, session: &mut Session, verdict: Verdict) -> Result<Settled> {
        let settled = self.verdict_to(session, verdict);
        self.disarm();
        settled
    }

    #[inline]
    fn verdict_to(&self, session: &mut Session, verdict: Verdict) -> Result<Settled> {
        if self.duty == Duty::AutoAcked && verdict == Verdict::Ack {
            return Ok(Settled::Sent);
        }
        self.check_unsettled()?;
        session.settle(self.lease.id, self.receipt, verdict)
    }

    fn retry_later(&mut self, wait: Duration) -> Result<Settled> {
        self.check_unsettled()?;
        let Lease { connection, id } = &*self.lease;
        let due = deadline(&*connection.runtime, wait);
        let settled = connection.with(|session| {
            if wait > MAX_HOLD {
                session.support().require_extensions("retrying after more than 15 minutes")?;
            }
            session.retry_later(*id, self.receipt, wait, due)
        })?;
        self.disarm();
        Ok(settled)
    }

    #[inline]
    fn report(
        self,
        mut settled: Result<Settled>,
    ) -> impl Future<Output = Result<Settled>> + Send + Unpin {
        poll_fn(move |cx| {
            self.lease.connection.runtime.assist(cx);
            Poll::Ready(mem::replace(&mut settled, Ok(Settled::Stale)))
        })
    }

    #[cold]
    fn abandon(&mut self, backs_off: bool) {
        tracing::debug!("a delivery was dropped unsettled, and is requeued");
        // If the client has ended, the broker has requeued it by itself.
        let _ = match self.job.redelivered && !backs_off {
            true => self.retry_later(DROP_PACE),
            false => self.settle_now(Verdict::Fail),
        };
    }
}

/// As much of a rejection's reason as is kept.
pub(crate) fn shortened(reason: &str) -> &str {
    clip(reason, MAX_REASON_LEN)
}

impl Deref for Delivery {
    type Target = Job;

    #[inline]
    fn deref(&self) -> &Job {
        &self.job
    }
}

impl Drop for Delivery {
    #[inline]
    fn drop(&mut self) {
        if let Duty::Settle { backs_off } = self.duty {
            self.abandon(backs_off);
        }
    }
}
