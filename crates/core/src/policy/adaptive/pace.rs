//! How fast a consumer has been working of late. Times are seconds.

/// The average spans at least this many acks, so that one long job does not define a worker.
const MIN_SPAN_ACKS: f64 = 6.0;

/// Acks per second of busy time, with old ones fading out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pace {
    acks: f64,
    busy: f64,
}

impl Pace {
    /// Counts an ack that came after `gap` of work. Two `latency`s span any burst of acks.
    pub(super) fn record(&mut self, gap: f64, latency: f64) {
        if let Some(rate) = self.rate().filter(|_| gap > 0.0) {
            let kept = (-gap / (2.0 * latency).max(MIN_SPAN_ACKS / rate)).exp();
            self.acks *= kept;
            self.busy *= kept;
        }
        self.acks += 1.0;
        self.busy += gap;
    }

    /// `None` until something has taken time.
    pub(super) fn rate(&self) -> Option<f64> {
        (self.busy > 0.0).then(|| self.acks / self.busy)
    }
}
