//! Telling the broker what became of deliveries.

use std::time::{Duration, Instant};

use fairlane_core::protocol::{Call, Request, Verdict};

use super::{
    channel::{ChannelId, Mode, Purpose, Receipt},
    state::{Phase, Session},
};
use crate::error::Result;

/// What came of settling a delivery. None of these is a reason for a worker to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Settled {
    /// It is on its way to the broker.
    Sent,
    /// This broker cannot do exactly that, so it gets the nearest thing, which the method
    /// describes.
    Approximated,
    /// Nothing was sent. The delivery's connection or channel has closed, so the broker has
    /// requeued the message and will deliver it again.
    Stale,
}

impl Session {
    #[inline]
    pub(crate) fn settle(
        &mut self,
        id: ChannelId,
        receipt: Receipt,
        verdict: Verdict,
    ) -> Result<Settled> {
        let (verdict, settled) = match verdict {
            Verdict::Release if !self.support().extensions => {
                (Verdict::Return, Settled::Approximated)
            }
            Verdict::RejectBecause(_) if !self.support().extensions => {
                (Verdict::Reject, Settled::Approximated)
            }
            verdict => (verdict, Settled::Sent),
        };
        if !self.send_verdict(id, receipt, verdict) {
            return self.stale();
        }
        if self.channels[id.0].mode == Mode::Transactions {
            self.send(id, Call::Commit, Purpose::Setup);
        }
        Ok(settled)
    }

    /// Returns a delivery that the application never saw.
    pub(super) fn give_back(&mut self, id: ChannelId, receipt: Receipt) {
        // If the client has ended, the broker has taken it back by itself.
        let _ = self.settle(id, receipt, Verdict::Release);
    }

    /// Fails a delivery that is not to come again until `wait` has passed, at `due`.
    pub(crate) fn retry_later(
        &mut self,
        id: ChannelId,
        receipt: Receipt,
        wait: Duration,
        due: Instant,
    ) -> Result<Settled> {
        if self.support().extensions {
            return self.settle(id, receipt, Verdict::RetryAfter(wait));
        }
        let Some(opening) = self.channels[id.0].opening_of(receipt) else { return self.stale() };
        opening.held += 1;
        self.held.insert((due, receipt), id);
        self.wakeups.wake(&mut self.driver);
        Ok(Settled::Approximated)
    }

    /// Requeues what has been held back for long enough.
    pub(crate) fn requeue_due(&mut self, now: Instant) {
        while let Some(next) = self.held.first_entry().filter(|next| next.key().0 <= now) {
            let ((_, receipt), id) = next.remove_entry();
            if let Some(opening) = self.channels.get_mut(id.0).and_then(|c| c.opening_of(receipt)) {
                opening.held -= 1;
                // It cannot be stale, as its channel is open.
                let _ = self.settle(id, receipt, Verdict::Fail);
                self.close_if_done(id);
            }
        }
    }

    pub(crate) fn extend(&mut self, id: ChannelId, receipt: Receipt, by: Duration) -> Result<()> {
        self.support().require_extensions("extending a deadline")?;
        if let Some(opening) = self.channels[id.0].opening_of(receipt) {
            self.outbox.push(Request::Extend { channel: opening.number, tag: receipt.tag, by });
        }
        Ok(())
    }

    pub(crate) fn is_stale(&mut self, id: ChannelId, receipt: Receipt) -> bool {
        self.channels[id.0].opening_of(receipt).is_none()
    }

    /// Sends a verdict, unless the delivery is stale.
    #[inline]
    pub(super) fn send_verdict(
        &mut self,
        id: ChannelId,
        receipt: Receipt,
        verdict: Verdict,
    ) -> bool {
        let Some(opening) = self.channels[id.0].opening_of(receipt) else { return false };
        let was_lowest = opening.unsettled.remove(receipt.tag);
        match self.outbox.last_mut() {
            // Nothing lower is unsettled, so one multiple ack says exactly what the two would.
            Some(Request::Settle { channel, tag, multiple, verdict: Verdict::Ack })
                if matches!(verdict, Verdict::Ack)
                    && was_lowest
                    && *channel == opening.number
                    && *tag < receipt.tag =>
            {
                (*tag, *multiple) = (receipt.tag, true);
            }
            _ => {
                let (channel, tag) = (opening.number, receipt.tag);
                self.outbox.push(Request::Settle { channel, tag, multiple: false, verdict });
            }
        }
        true
    }

    #[cold]
    fn stale(&self) -> Result<Settled> {
        if matches!(self.phase, Phase::Offline | Phase::Leaving) {
            self.check_accepting()?;
        }
        Ok(Settled::Stale)
    }
}
