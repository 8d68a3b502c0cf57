//! The `fairlane` binary, run as its users run it. Its HTTP side has tests of its own.

#![cfg(unix)]

mod config;
mod folder;
mod process;
mod publish;
mod salvage;
mod serve;
mod users;
mod work;
