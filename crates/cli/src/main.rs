//! The `fairlane` binary: a work-queue broker that speaks AMQP 0-9-1, and its tools.

#![forbid(unsafe_code)]

mod active;
mod api;
mod config;
mod http;
mod lines;
mod logging;
mod logins;
mod ops;
mod pattern;
mod runtime;
mod salvage;
mod serve;
mod shell;
mod signals;
mod user;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::logging::Log;

/// Most messages are freed by another thread than made them, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    #[command(flatten)]
    Ops(ops::Command),
    /// Publish a message, or one for each line of standard input
    Publish(shell::publish::Arguments),
    /// Run a command once for each job, with the job on its standard input
    Work(shell::work::Arguments),
    /// Edit the users in a config file
    #[command(subcommand)]
    User(user::Command),
    /// Check a stopped broker's data, and rebuild what is damaged from the intact records
    Salvage(salvage::Arguments),
}

fn main() -> ExitCode {
    let Arguments { command, log } = Arguments::parse();
    let log = Log::start(log);
    let outcome = match command {
        Command::Serve(arguments) => serve::run(arguments),
        Command::Ops(command) => ops::run(command),
        Command::Publish(arguments) => shell::publish::run(arguments),
        Command::Work(arguments) => shell::work::run(arguments),
        Command::User(command) => user::run(command),
        Command::Salvage(arguments) => salvage::run(arguments),
    };
    log.finish();
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
