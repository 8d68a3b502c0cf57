//! Fairlane's development tasks: `cargo xtask --help`.

#![forbid(unsafe_code)]

mod ci;
mod features;
mod fuzz;
mod interop;
mod loom;
mod package;
mod report;

use std::env;

use anyhow::{Result, bail};
use xtask::process::run;
use xtask::workspace::cargo;

const USAGE: &str = "\
Usage: cargo xtask TASK

  ci                  formatting, lints, tests, docs, feature sets and dependency rules
  interop [SUITE...]  other clients against Fairlane and RabbitMQ; all suites unless some are named
  crash [--rounds N]  kill a broker under load, and check that no confirmed message is lost
  package             make the packages, then install and use them outside the checkout
  loom                check hand-written waking code in every interleaving, up to a bound
  fuzz TARGET [ARG]   fuzz a target of fuzz/ for ten minutes; further arguments go to libFuzzer
  bench [ARG...]      measure Fairlane beside RabbitMQ
  sim [ARG...]        run the deterministic simulator";

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        ["ci"] => ci::check_all(),
        ["package"] => package::check(),
        ["loom"] => loom::check(),
        ["interop", ref suites @ ..] => interop::check(suites),
        ["fuzz", target, ref flags @ ..] => fuzz::fuzz(target, flags),
        ["crash", ref rest @ ..] => interop::drill("crash", rest),
        ["bench", ref rest @ ..] => run_tool("fairlane-bench --release --features=amqprs", rest),
        ["sim", ref rest @ ..] => run_tool("fairlane-sim --profile=sim", rest),
        [] | ["help" | "--help" | "-h"] => {
            println!("{USAGE}\n\nSuites: {}", interop::suite_names());
            Ok(())
        }
        _ => bail!("no such task\n\n{USAGE}"),
    }
}

/// Runs a package, given by its name and any further flags for Cargo.
fn run_tool(package: &str, arguments: &[&str]) -> Result<()> {
    run(cargo().args(["run", "--package"]).args(package.split(' ')).arg("--").args(arguments))
}
