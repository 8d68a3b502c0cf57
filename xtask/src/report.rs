//! Runs checks past the first failure, and sums them up.

use std::time::Instant;

use anyhow::{Result, ensure};

/// The outcome of each check so far.
#[derive(Default)]
pub(crate) struct Report {
    lines: Vec<String>,
    failures: usize,
}

impl Report {
    pub(crate) fn check(&mut self, name: &str, check: impl FnOnce() -> Result<()>) {
        println!("\n=== {name}");
        let started = Instant::now();
        let verdict = match check() {
            Ok(()) => "ok",
            Err(error) => {
                eprintln!("error: {error:#}");
                self.failures += 1;
                "FAILED"
            }
        };
        self.lines.push(format!("{verdict:<6} {:>4} s  {name}", started.elapsed().as_secs()));
    }

    /// Prints the summary, and fails if any check did.
    pub(crate) fn finish(self) -> Result<()> {
        println!("\n{}", self.lines.join("\n"));
        ensure!(self.failures == 0, "{} of {} checks failed", self.failures, self.lines.len());
        Ok(())
    }
}
