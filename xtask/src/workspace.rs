//! Where the workspace is, and how its binary gets built.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::run;

/// A Cargo build profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Quick to build: for checking behaviour.
    Dev,
    /// Optimised: for measuring.
    Release,
}

/// The folder of the root `Cargo.toml`.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

/// The folder that Cargo builds into.
pub fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// The Cargo that started this task, set to run in the workspace's root.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root()).env("CARGO_TARGET_DIR", target());
    cargo
}

/// Builds the `fairlane` binary and returns its path.
pub fn build_fairlane(profile: Profile) -> Result<PathBuf> {
    let (selection, folder) = match profile {
        // With the tests selected, every dependency gets the features that `cargo test --workspace`
        // gives it, so nothing is compiled a second time.
        Profile::Dev => (["--workspace", "--bins", "--tests"], "debug"),
        Profile::Release => (["--release", "--package", "fairlane-cli"], "release"),
    };
    run(cargo().arg("build").args(selection))?;
    Ok(target().join(folder).join("fairlane").with_extension(env::consts::EXE_EXTENSION))
}
