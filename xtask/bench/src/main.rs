//! Fairlane's benchmarks. `docs/performance.md` explains them and holds their figures.
//!
//! [`suite`] lists what is measured, [`benchmark`] runs it on the brokers of a [`rig`], mostly
//! with the [`generator`], and [`report`] writes it down.

#![forbid(unsafe_code)]

mod benchmark;
mod dispatch;
mod generator;
mod ledger;
mod reading;
mod report;
mod rig;
mod suite;
mod system;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::benchmark::{Benchmark, Group};
use crate::rig::Rig;

/// Measures Fairlane, beside RabbitMQ and other peers where there is one to compare with.
///
/// It fails if a message is lost, duplicated or damaged, or a consumer is starved. A missed target
/// is only reported.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// The groups or single benchmarks to run [default: all]
    names: Vec<String>,
    /// List the groups and their benchmarks
    #[arg(long)]
    list: bool,
    /// How long each timed run publishes for
    #[arg(long, default_value = "1s", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// How many runs each figure is the median of
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
    /// Leave out everything that needs RabbitMQ
    #[arg(long)]
    fairlane_only: bool,
    /// The `fairlane` binary to measure [default: a release build of this workspace]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Put the figures of each group that runs in full into the docs
    #[arg(long, conflicts_with = "fairlane_only")]
    write: bool,
}

impl Options {
    fn selects(&self, group: &str, benchmark: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| name == group || name == benchmark)
    }

    /// The command that measures one group as these options do.
    fn command_for(&self, group: &str) -> String {
        let duration = humantime::format_duration(self.duration);
        format!("cargo xtask bench {group} --duration {duration} --rounds {}", self.rounds)
    }
}

fn main() -> Result<()> {
    let (options, groups) = (Options::parse(), suite::groups());
    if options.list {
        groups.iter().for_each(|group| println!("{}", report::listing(group)));
        println!("{}", dispatch::NAME);
        return Ok(());
    }
    for name in &options.names {
        let has_it = |g: &Group| g.name == name || g.benchmarks.iter().any(|b| b.name == name);
        let is_known = name == dispatch::NAME || groups.iter().any(has_it);
        ensure!(is_known, "no benchmark is called {name:?}; see --list");
    }
    let mut rig = Rig::new(options.duration, options.binary.clone());
    let mut failed = Vec::new();
    for group in groups {
        failed.extend(run_group(group, &options, &mut rig)?);
    }
    if options.selects(dispatch::NAME, dispatch::NAME) {
        dispatch::run(options.write)?;
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

/// Runs and reports what is selected of a group, and returns the names of what failed.
fn run_group(group: Group, options: &Options, rig: &mut Rig) -> Result<Vec<&'static str>> {
    let Group { name, columns, mut benchmarks } = group;
    let whole = benchmarks.len();
    benchmarks.retain(|benchmark| options.selects(name, benchmark.name));
    if options.fairlane_only {
        benchmarks = benchmarks.into_iter().filter_map(Benchmark::without_rabbitmq).collect();
    }
    let (mut outcomes, mut failed) = (Vec::new(), Vec::new());
    for benchmark in benchmarks {
        eprintln!("measuring {}", benchmark.name);
        match benchmark.run(rig, options.rounds.get()) {
            Ok(outcome) => outcomes.push(outcome),
            Err(error) => {
                eprintln!("{} FAILED: {error:#}", benchmark.name);
                failed.push(benchmark.name);
                rig.stop_rabbitmq();
            }
        }
    }
    if !outcomes.is_empty() {
        println!("\n{}", report::table(columns, &outcomes));
    }
    if options.write && outcomes.len() == whole {
        report::publish(name, columns, &outcomes, &options.command_for(name))?;
    }
    Ok(failed)
}
