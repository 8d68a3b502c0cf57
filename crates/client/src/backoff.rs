//! Waits that grow with each failure.

use std::time::Duration;

/// How long to wait after each failure: of a job, or of an attempt to reconnect.
///
/// ```
/// use std::time::Duration;
/// use fairlane_client::Backoff;
///
/// let backoff = Backoff::exponential(Duration::from_secs(1), Duration::from_secs(60));
/// assert_eq!(backoff.after(4), Duration::from_secs(8));
/// assert_eq!(backoff.after(400), Duration::from_secs(60));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backoff {
    pub(crate) min: Duration,
    pub(crate) max: Duration,
    pub(crate) exponential: bool,
}

impl Backoff {
    /// Waits `min` after the first failure and `min` longer after each further one, up to `max`.
    pub const fn linear(min: Duration, max: Duration) -> Self {
        Self { min, max, exponential: false }
    }

    /// Waits `min` after the first failure and twice as long after each further one, up to `max`.
    /// The waits vary a little, so that what failed together does not return together.
    pub const fn exponential(min: Duration, max: Duration) -> Self {
        Self { min, max, exponential: true }
    }

    /// The wait after this many failures, before it is varied.
    pub fn after(self, failures: u32) -> Duration {
        let factor = match self.exponential {
            true => 2u32.saturating_pow(failures.saturating_sub(1)),
            false => failures.max(1),
        };
        self.min.saturating_mul(factor).min(self.max)
    }

    /// The wait, shortened by up to a quarter if it is exponential, and still at least `min`.
    pub(crate) fn jittered(self, failures: u32, random: &mut fastrand::Rng) -> Duration {
        let wait = self.after(failures);
        let spread = if self.exponential { wait / 4 } else { Duration::ZERO };
        wait - spread.min(wait.saturating_sub(self.min)).mul_f64(random.f64())
    }
}
