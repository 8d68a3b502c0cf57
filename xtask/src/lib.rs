//! What the development tasks share: building the workspace, and running real brokers.
//!
//! ```no_run
//! use xtask::servers::Server;
//! use xtask::workspace::{self, Profile};
//!
//! let binary = workspace::build_fairlane(Profile::Dev)?;
//! let broker = Server::fairlane(&binary, ["--in-memory", "--http", "off"])?;
//! println!("process {} serves {}", broker.pid(), broker.url());
//! # anyhow::Ok(())
//! ```

#![forbid(unsafe_code)]

pub mod process;
pub mod python;
pub mod servers;
pub mod workspace;
