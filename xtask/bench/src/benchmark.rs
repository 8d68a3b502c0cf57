//! What a benchmark is, and the one way that all of them are run.

use anyhow::{Context, Result, ensure};

use crate::reading::{Metric, Readings};
use crate::rig::Rig;

/// Benchmarks that share a table.
pub(crate) struct Group {
    pub(crate) name: &'static str,
    /// The headings of the subject's column and the baseline's.
    pub(crate) columns: [&'static str; 2],
    pub(crate) benchmarks: Vec<Benchmark>,
}

/// Takes one measurement.
type Probe = Box<dyn Fn(&mut Rig) -> Result<Readings>>;

/// A subject to measure, perhaps a baseline to compare it with, and the rows that they fill.
pub(crate) struct Benchmark {
    pub(crate) name: &'static str,
    pub(crate) rows: Vec<Row>,
    subject: Probe,
    baseline: Option<Probe>,
    /// Whether the subject, and whether the baseline, cannot do without RabbitMQ.
    needs_rabbitmq: (bool, bool),
    /// How many rounds it gets, given how many were asked for.
    rounds: fn(usize) -> usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) title: &'static str,
    pub(crate) metric: Metric,
    pub(crate) target: Target,
}

/// What a row is meant to show. A ratio is the subject's value over the baseline's.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    None,
    AtMost(f64),
    RatioAtLeast(f64),
    RatioAtMost(f64),
}

/// The medians of a benchmark's rounds.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) name: &'static str,
    pub(crate) rows: Vec<Row>,
    pub(crate) subject: Readings,
    pub(crate) baseline: Readings,
}

impl Benchmark {
    pub(crate) fn new(
        name: &'static str,
        subject: impl Fn(&mut Rig) -> Result<Readings> + 'static,
    ) -> Self {
        Self {
            name,
            rows: Vec::new(),
            subject: Box::new(subject),
            baseline: None,
            needs_rabbitmq: (false, false),
            rounds: |asked| asked,
        }
    }

    /// Measures the same thing for two inputs, of which the second is the baseline.
    pub(crate) fn pair<T: Copy + 'static>(
        name: &'static str,
        probe: fn(&mut Rig, T) -> Result<Readings>,
        [subject, baseline]: [T; 2],
    ) -> Self {
        Self::new(name, move |rig| probe(rig, subject)).against(move |rig| probe(rig, baseline))
    }

    pub(crate) fn against(self, baseline: impl Fn(&mut Rig) -> Result<Readings> + 'static) -> Self {
        Self { baseline: Some(Box::new(baseline)), ..self }
    }

    pub(crate) fn with_rabbitmq_as_baseline(self) -> Self {
        Self { needs_rabbitmq: (false, true), ..self }
    }

    pub(crate) fn on_rabbitmq(self) -> Self {
        Self { needs_rabbitmq: (true, true), ..self }
    }

    pub(crate) fn with_rounds(self, rounds: fn(usize) -> usize) -> Self {
        Self { rounds, ..self }
    }

    pub(crate) fn row(mut self, title: &'static str, metric: Metric, target: Target) -> Self {
        self.rows.push(Row { title, metric, target });
        self
    }

    /// Leaves out what needs RabbitMQ, which may be everything.
    pub(crate) fn without_rabbitmq(self) -> Option<Self> {
        let (subject, baseline) = self.needs_rabbitmq;
        (!subject).then(|| Self { baseline: self.baseline.filter(|_| !baseline), ..self })
    }

    /// Measures the subject and the baseline in turn, so that a drifting machine favours neither.
    pub(crate) fn run(&self, rig: &mut Rig, rounds: usize) -> Result<Outcome> {
        let (mut subject, mut baseline) = (Vec::new(), Vec::new());
        for _ in 0..(self.rounds)(rounds) {
            subject.push((self.subject)(rig)?);
            if let Some(probe) = &self.baseline {
                baseline.push(probe(rig).context("the baseline failed")?);
            }
        }
        let (subject, baseline) = (Readings::medians(&subject), Readings::medians(&baseline));
        for row in &self.rows {
            ensure!(subject.get(row.metric).is_some(), "it did not measure {:?}", row.metric);
        }
        Ok(Outcome { name: self.name, rows: self.rows.clone(), subject, baseline })
    }
}

impl Outcome {
    pub(crate) fn ratio(&self, row: &Row) -> Option<f64> {
        Some(self.subject.get(row.metric)? / self.baseline.get(row.metric)?)
    }

    /// Whether the row meets its target, if it has one and all that it takes was measured.
    pub(crate) fn meets_target(&self, row: &Row) -> Option<bool> {
        match row.target {
            Target::None => None,
            Target::AtMost(limit) => Some(self.subject.get(row.metric)? <= limit),
            Target::RatioAtLeast(limit) => Some(self.ratio(row)? >= limit),
            Target::RatioAtMost(limit) => Some(self.ratio(row)? <= limit),
        }
    }
}
