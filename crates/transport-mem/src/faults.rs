//! Making a link misbehave.

use std::{fmt, sync::Weak, time::Duration};

use crate::pipe::{AnyPipe, Conditions};

/// Longer than any test, and short enough to add to any `Instant`.
const LONGEST_DELAY: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Cuts, stalls or delays one link from [`faulty_pair`](crate::faulty_pair).
///
/// It does not keep the link alive, and does nothing once both ends are gone.
#[derive(Clone)]
pub struct Faults {
    requests: Weak<dyn AnyPipe>,
    events: Weak<dyn AnyPipe>,
    to_broker: bool,
    to_client: bool,
}

impl Faults {
    pub(crate) fn new(requests: Weak<dyn AnyPipe>, events: Weak<dyn AnyPipe>) -> Self {
        Self { requests, events, to_broker: true, to_client: true }
    }

    /// Faults whose stalls and delays touch only what the client sends.
    #[must_use]
    pub fn to_broker(&self) -> Self {
        Self { to_broker: true, to_client: false, ..self.clone() }
    }

    /// Faults whose stalls and delays touch only what the broker sends.
    #[must_use]
    pub fn to_client(&self) -> Self {
        Self { to_broker: false, to_client: true, ..self.clone() }
    }

    /// Breaks the link in both directions. What is on its way is lost, and both ends get an error.
    pub fn cut(&self) {
        Self { to_broker: true, to_client: true, ..self.clone() }.change(&|pipe| pipe.cut = true);
    }

    /// Lets nothing arrive, not even a close, until [`resume`](Self::resume). A link over memory
    /// has no heartbeats, so neither end notices.
    pub fn stall(&self) {
        self.change(&|pipe| pipe.stalled = true);
    }

    /// Ends a stall. Nothing has been lost.
    pub fn resume(&self) {
        self.change(&|pipe| pipe.stalled = false);
    }

    /// Makes what is sent from now on take this long to arrive, each way. Order holds.
    pub fn delay(&self, one_way: Duration) {
        self.change(&|pipe| pipe.delay = one_way.min(LONGEST_DELAY));
    }

    /// Whether both ends have been dropped.
    pub fn is_gone(&self) -> bool {
        self.requests.strong_count() == 0
    }

    fn change(&self, change: &dyn Fn(&mut Conditions)) {
        for (is_chosen, pipe) in [(self.to_broker, &self.requests), (self.to_client, &self.events)]
        {
            if is_chosen && let Some(pipe) = pipe.upgrade() {
                pipe.change(change);
            }
        }
    }
}

impl fmt::Debug for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Faults")
            .field("to_broker", &self.to_broker)
            .field("to_client", &self.to_client)
            .finish_non_exhaustive()
    }
}
