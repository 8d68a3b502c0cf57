//! The loom models, explored further than the ordinary tests take them.

use anyhow::Result;
use xtask::process::run;
use xtask::workspace::cargo;

/// The packages that wake tasks by hand. Each keeps its models in a `loom_models` module.
const PACKAGES: &[&str] = &["fairlane-client", "fairlane-transport-mem"];
/// How often a thread may be interrupted in one run of a model.
const PREEMPTIONS: &str = "4";

pub(crate) fn check() -> Result<()> {
    let packages = PACKAGES.iter().flat_map(|package| ["--package", package]);
    run(cargo()
        .args(["test", "--profile=sim", "--lib"])
        .args(packages)
        .arg("loom_models")
        .env("LOOM_MAX_PREEMPTIONS", PREEMPTIONS))
}
