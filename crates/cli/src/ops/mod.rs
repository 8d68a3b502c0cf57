//! The commands that see and fix a running broker, through its HTTP API.

mod fix;
mod remote;
mod see;
mod terminal;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Say why a queue's messages are not moving, and what to do
    Why(see::Why),
    /// List the queues
    Queues(see::Queues),
    /// List the consumers, with what they hold and for how long
    Consumers(see::Consumers),
    /// Show a queue's messages, and change nothing
    Peek(see::Peek),
    /// Send dead letters back to the queues that they died in
    Redrive(fix::Redrive),
    /// Take back what a stuck worker holds
    Release(fix::Release),
    /// Stop a queue's deliveries
    Pause(fix::Switch),
    /// Start a paused queue's deliveries again
    Resume(fix::Switch),
    /// Delete a queue's ready and delayed messages
    Purge(fix::Purge),
}

pub(crate) fn run(command: Command) -> Result<()> {
    match command {
        Command::Why(command) => command.run(),
        Command::Queues(command) => command.run(),
        Command::Consumers(command) => command.run(),
        Command::Peek(command) => command.run(),
        Command::Redrive(command) => command.run(),
        Command::Release(command) => command.run(),
        Command::Pause(command) => command.run("pause"),
        Command::Resume(command) => command.run("resume"),
        Command::Purge(command) => command.run(),
    }
}
