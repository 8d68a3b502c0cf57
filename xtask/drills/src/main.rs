//! Puts real brokers through bad days: kills under load, and a fleet that logs in at once.
//!
//! `cargo xtask crash` and `cargo xtask interop failover logins` build and run this.

#![forbid(unsafe_code)]

mod crash;
mod failover;
mod ledger;
mod logins;
mod wait;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use futures::executor::block_on;

#[derive(Parser)]
enum Drill {
    /// Kill `fairlane serve` again and again, always restarting it on the same folder
    Crash {
        /// How often to kill it
        #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
        rounds: u32,
        /// The `fairlane` binary
        #[arg(long, env = "FAIRLANE_BIN")]
        binary: PathBuf,
    },
    /// Kill the node of a RabbitMQ cluster that a producer and its workers are using
    Failover,
    /// Log a thousand workers in to `fairlane serve` at once, while jobs flow
    Logins {
        /// The `fairlane` binary
        #[arg(long, env = "FAIRLANE_BIN")]
        binary: PathBuf,
    },
}

fn main() -> Result<()> {
    match Drill::parse() {
        Drill::Crash { rounds, binary } => block_on(crash::run(&binary, rounds)),
        Drill::Failover => block_on(failover::run()),
        Drill::Logins { binary } => block_on(logins::run(&binary)),
    }
}
