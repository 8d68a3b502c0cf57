//! `cargo xtask package`: makes the packages, and uses them as a stranger would.

mod metadata;
mod stranger;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use xtask::process::run;
use xtask::workspace::{cargo, root, target};

use self::metadata::{Metadata, Package};
use self::stranger::Source;
use crate::report::Report;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn check() -> Result<()> {
    let metadata = Metadata::read()?;
    let scratch = tempfile::tempdir()?;
    let mut report = Report::default();
    report.check("the minimum Rust version suits every dependency", || metadata.check_rust());
    report.check("cargo package --workspace", || {
        // The next check builds every published package, and each dependency only once.
        run(cargo().args(["package", "--workspace", "--locked", "--allow-dirty", "--no-verify"]))
    });
    report.check("a job runs, from the packages", || {
        stranger::run_a_job(&unpack_all(&metadata, scratch.path())?)
    });
    report.check("a job runs, from the last commit's git URL", || {
        stranger::run_a_job(&Source::Git(format!("file://{}", root().display())))
    });
    report.finish()
}

/// Stands in for a registry, with a Cargo configuration that points at the unpacked packages.
fn unpack_all(metadata: &Metadata, scratch: &Path) -> Result<Source> {
    let mut patches = String::from("[patch.crates-io]\n");
    for package in metadata.published() {
        let folder = unpack(package, scratch)?;
        package.check_contents(&folder)?;
        patches += &format!("{} = {{ path = {folder:?} }}\n", package.name);
    }
    let config = scratch.join("patches.toml");
    fs::write(&config, patches)?;
    Ok(Source::Packages { config, cli: scratch.join(format!("fairlane-cli-{VERSION}")) })
}

fn unpack(package: &Package, scratch: &Path) -> Result<PathBuf> {
    let name = format!("{}-{VERSION}", package.name);
    let archive = target().join(format!("package/{name}.crate"));
    run(Command::new("tar").arg("-xzf").arg(archive).current_dir(scratch))?;
    Ok(scratch.join(name))
}
