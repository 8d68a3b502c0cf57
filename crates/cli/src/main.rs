//! The `fairlane` binary: a work-queue broker that speaks AMQP 0-9-1, and its tools.

#![forbid(unsafe_code)]

mod runtime;
mod serve;
mod signals;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;

/// A work-queue broker that speaks AMQP 0-9-1, and its tools.
#[derive(Parser)]
#[command(name = "fairlane", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The least that is logged: off, error, warn, info, debug or trace
    #[arg(long, global = true, env = "FAIRLANE_LOG", value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
}

#[derive(Subcommand)]
enum Command {
    /// Run a broker
    Serve(serve::Arguments),
}

fn main() -> ExitCode {
    let Arguments { command, log } = Arguments::parse();
    tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(log).with_target(false).init();
    let outcome = match command {
        Command::Serve(arguments) => serve::run(arguments),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
