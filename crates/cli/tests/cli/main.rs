//! The `fairlane` binary, run as its users run it.

#![cfg(unix)]

mod config;
mod folder;
mod http;
mod process;
mod publish;
mod salvage;
mod serve;
mod users;
mod work;
