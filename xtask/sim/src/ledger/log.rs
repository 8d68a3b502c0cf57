//! The record of one run.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use crate::Tally;

#[derive(Default)]
pub(crate) struct Log {
    pub(crate) violation: Option<String>,
    pub(crate) tally: Tally,
    trace: bool,
    history: DefaultHasher,
}

impl Log {
    pub(super) fn new(trace: bool) -> Self {
        Self { trace, ..Self::default() }
    }

    pub(super) fn note(&mut self, at: Duration, what: &'static str, detail: fmt::Arguments<'_>) {
        *self.tally.entry(what).or_default() += 1;
        (at, what).hash(&mut self.history);
        self.trace(at, format_args!("{what}: {detail}"));
    }

    pub(super) fn trace(&self, at: Duration, line: fmt::Arguments<'_>) {
        if self.trace {
            println!("{:10.6}  {line}", at.as_secs_f64());
        }
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        self.history.finish()
    }
}
