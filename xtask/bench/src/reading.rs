//! Measured values, and how they are written.

use std::collections::BTreeMap;
use std::time::Duration;

/// Something that a run can measure. Times are in seconds, and memory in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Metric {
    /// Messages a second.
    Rate,
    /// The time that the thing in question took.
    Time,
    /// The time to declare, connect and subscribe, and to undo all that.
    SetUp,
    Restart,
    MedianLatency,
    P99Latency,
    WorstLatency,
    Memory,
    /// The share of one core that the broker used.
    CpuShare,
    /// The share of the time that the engine's lock was held.
    LockShare,
    /// The broker's CPU time for one message.
    BrokerCpu,
    /// The benchmark's own CPU time for one message.
    OwnCpu,
}

impl Metric {
    /// The value with its unit.
    pub(crate) fn show(self, value: f64) -> String {
        match self {
            Self::Rate => format!("{}/s", three_digits(value)),
            Self::CpuShare | Self::LockShare => format!("{}%", three_digits(value * 100.0)),
            Self::Memory => scaled(value, ["B", "kB", "MB", "GB"]),
            _ => scaled(value * 1e9, ["ns", "µs", "ms", "s"]),
        }
    }
}

/// Writes a value in the largest of `units`, each a thousand of the last, that it reaches.
fn scaled(value: f64, units: [&str; 4]) -> String {
    let step = (1..4).take_while(|&step| value.abs() >= 999.5 * 1e3_f64.powi(step - 1)).count();
    format!("{} {}", three_digits(value / 1e3_f64.powi(step as i32)), units[step])
}

/// Rounds to three significant digits, and groups thousands.
pub(crate) fn three_digits(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().expect("a number reads back");
    let mut text = rounded.to_string();
    if rounded.is_finite() && rounded >= 1000.0 {
        (1..text.len()).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    }
    text
}

/// What one run measured.
#[derive(Clone, Debug, Default)]
pub(crate) struct Readings(BTreeMap<Metric, f64>);

impl Readings {
    pub(crate) fn of(metric: Metric, value: f64) -> Self {
        Self::default().and(metric, value)
    }

    pub(crate) fn time(time: Duration) -> Self {
        Self::of(Metric::Time, time.as_secs_f64())
    }

    pub(crate) fn rate(messages: u64, time: Duration) -> Self {
        Self::of(Metric::Rate, messages as f64 / time.as_secs_f64())
    }

    pub(crate) fn and(mut self, metric: Metric, value: f64) -> Self {
        self.0.insert(metric, value);
        self
    }

    /// Adds a time, divided among `count` things.
    pub(crate) fn and_each(self, metric: Metric, time: Duration, count: u64) -> Self {
        self.and(metric, time.as_secs_f64() / count as f64)
    }

    pub(crate) fn and_latencies(mut self, latencies: &[Duration]) -> Self {
        let mut seconds: Vec<f64> = latencies.iter().map(Duration::as_secs_f64).collect();
        let metrics =
            [(Metric::MedianLatency, 0.5), (Metric::P99Latency, 0.99), (Metric::WorstLatency, 1.0)];
        for (metric, share) in metrics {
            self.0.extend(quantile(&mut seconds, share).map(|value| (metric, value)));
        }
        self
    }

    pub(crate) fn only(mut self, metric: Metric) -> Self {
        self.0.retain(|&kept, _| kept == metric);
        self
    }

    pub(crate) fn get(&self, metric: Metric) -> Option<f64> {
        self.0.get(&metric).copied()
    }

    /// The median of each metric over several runs.
    pub(crate) fn medians(runs: &[Self]) -> Self {
        let median = |&metric| {
            let mut values: Vec<f64> = runs.iter().filter_map(|run| run.get(metric)).collect();
            Some((metric, quantile(&mut values, 0.5)?))
        };
        Self(runs.iter().flat_map(|run| run.0.keys()).filter_map(median).collect())
    }
}

/// The value that this share of `values` lies below, interpolated between neighbours.
pub(crate) fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let rank = values.len().checked_sub(1)? as f64 * share;
    let (below, above) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
    Some(below + (above - below) * rank.fract())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_show_three_digits_and_a_unit() {
        assert_eq!(Metric::Rate.show(3_214_999.0), "3,210,000/s");
        assert_eq!(Metric::Rate.show(650_400.0), "650,000/s");
        assert_eq!(Metric::Time.show(0.000_127_4), "127 µs");
        assert_eq!(Metric::Time.show(0.000_999_9), "1 ms");
        assert_eq!(Metric::Memory.show(16_000.0), "16 kB");
        assert_eq!(Metric::CpuShare.show(0.0), "0%");
    }

    #[test]
    fn a_median_ignores_an_outlier() {
        let runs = [4.0, 900.0, 1.0, 2.0].map(|rate| Readings::of(Metric::Rate, rate));
        assert_eq!(Readings::medians(&runs).get(Metric::Rate), Some(3.0));
        assert_eq!(Readings::medians(&runs).get(Metric::Time), None);
    }
}
