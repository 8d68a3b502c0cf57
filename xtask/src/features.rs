//! Checks that the `fairlane` crate works with few features, and then depends on little.

use anyhow::{Result, ensure};
use xtask::process::{output, run};
use xtask::workspace::cargo;

const ENGINE: &str = "slotmap";
const BROKER: &str = "fairlane-broker";
const STORE: &str = "fairlane-store";
const TCP: &str = "fairlane-transport-tcp";
const JSON: &str = "serde_json";
const TLS: &str = "rustls";

/// Sets of features, each with the packages that it does without.
pub(crate) const SETS: &[(&str, &[&str])] = &[
    ("", &[ENGINE, BROKER, STORE, TCP, JSON, TLS]),
    ("tcp", &[ENGINE, BROKER, STORE, JSON, TLS]),
    ("tls,json", &[ENGINE, BROKER, STORE]),
    ("broker", &[STORE, TCP, JSON, TLS]),
    ("broker,tcp", &[STORE, JSON, TLS]),
    ("store", &[TCP, JSON, TLS]),
    ("testing", &[TCP, JSON, TLS]),
    ("default", &[TLS]),
];

pub(crate) fn check(features: &str, absent: &[&str]) -> Result<()> {
    let selection = ["--package=fairlane", "--no-default-features", "--features", features];
    run(cargo().arg("clippy").args(selection).args(["--", "--deny", "warnings"]))?;

    let tree = output(cargo().args(["tree", "--edges=normal", "--prefix=none"]).args(selection))?;
    for package in tree.lines().filter_map(|line| line.split(' ').next()) {
        ensure!(!absent.contains(&package), "it depends on {package}");
    }
    Ok(())
}
