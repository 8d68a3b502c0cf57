//! How long a requeued message waits.

use std::time::Duration;

use crate::delivery::Requeue;

/// Which requeues wait, by RabbitMQ 4.3's names.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Covers {
    All,
    Failed,
    Returned,
}

#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    pub(super) covers: Covers,
    pub(super) min: Duration,
    pub(super) max: Duration,
    pub(super) exponential: bool,
}

impl Backoff {
    pub(crate) fn covers(&self, cause: Requeue) -> bool {
        let kind = if cause == Requeue::Returned { Covers::Returned } else { Covers::Failed };
        self.covers == Covers::All || self.covers == kind
    }

    pub(crate) fn delay(&self, attempts: u16, rng: &mut fastrand::Rng) -> Duration {
        if !self.exponential {
            return self.min.saturating_mul(attempts.into()).min(self.max);
        }
        let factor = 2_u32.saturating_pow(attempts.saturating_sub(1).into());
        let nominal = self.min.saturating_mul(factor).min(self.max);
        // A quarter either way spreads out the jobs that failed together.
        let shortest = (nominal - nominal / 4).max(self.min).min(self.max);
        let longest = (nominal + nominal / 4).min(self.max);
        shortest + (longest - shortest).mul_f64(rng.f64())
    }
}
