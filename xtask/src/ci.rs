//! `cargo xtask ci`: every check that needs no running broker.

use anyhow::Result;
use xtask::process::run;
use xtask::python;
use xtask::workspace::cargo;

use crate::features;
use crate::report::Report;

const CARGO_CHECKS: &[&str] = &[
    "fmt --all --check",
    "clippy --workspace --all-targets --all-features -- --deny warnings",
    "test --workspace",
    "doc --workspace --all-features --no-deps",
    "deny check licenses bans sources",
    // The fuzz targets and the lapin program are workspaces of their own.
    "fmt --manifest-path fuzz/Cargo.toml --check",
    "clippy --manifest-path fuzz/Cargo.toml --all-targets -- --deny warnings",
    "fmt --manifest-path interop/lapin/Cargo.toml --check",
    "clippy --manifest-path interop/lapin/Cargo.toml --all-targets -- --deny warnings",
];

const PYTHON_CHECKS: &[&str] = &["ruff format --check", "ruff check", "mypy"];

pub(crate) fn check_all() -> Result<()> {
    let mut report = Report::default();
    for line in CARGO_CHECKS {
        let mut command = cargo();
        command.args(line.split(' ')).env("RUSTDOCFLAGS", "--deny warnings");
        report.check(&format!("cargo {line}"), || run(&mut command));
    }
    for (set, absent) in features::SETS {
        report.check(&format!("fairlane with only [{set}]"), || features::check(set, absent));
    }
    for line in PYTHON_CHECKS {
        report.check(line, || run(python::module()?.args(line.split(' '))));
    }
    report.finish()
}
