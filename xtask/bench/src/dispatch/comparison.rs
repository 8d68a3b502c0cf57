//! One load under several settings.

use std::time::Duration;

use anyhow::Result;

use super::load::Load;
use super::shop::{Setting, finishing_time};

/// The fixed prefetches come first, and what only Fairlane's client can do comes last.
pub(super) const SETTINGS: [Setting; 8] = [
    Setting::Prefetch(1),
    Setting::Prefetch(4),
    Setting::Prefetch(16),
    Setting::Prefetch(64),
    Setting::Prefetch(250),
    Setting::Prefetch(1000),
    Setting::Adaptive,
    Setting::Worker,
];
pub(super) const FIXED: usize = 6;

#[derive(Clone, Debug)]
pub(super) struct Comparison {
    /// The finishing time with the best fixed prefetch, in seconds.
    pub(super) best: f64,
    /// Each finishing time over that, in the order of [`SETTINGS`].
    pub(super) ratios: Vec<f64>,
}

impl Comparison {
    pub(super) fn in_virtual_time(load: &Load) -> Result<Self> {
        Self::of(SETTINGS.map(|setting| finishing_time(load, setting)))
    }

    pub(super) fn of(times: impl IntoIterator<Item = Result<Duration>>) -> Result<Self> {
        let times = times.into_iter().map(|time| Ok(time?.as_secs_f64()));
        let times = times.collect::<Result<Vec<_>>>()?;
        let best = times[..FIXED].iter().copied().fold(f64::INFINITY, f64::min);
        Ok(Self { best, ratios: times.iter().map(|time| time / best).collect() })
    }

    /// Whether the setting in this column is further from the best than it is meant to be.
    pub(super) fn misses(&self, column: usize) -> bool {
        match SETTINGS[column] {
            Setting::Prefetch(_) => false,
            Setting::Adaptive => self.ratios[column] > 1.25,
            Setting::Worker => self.ratios[column] > 1.1,
        }
    }
}
