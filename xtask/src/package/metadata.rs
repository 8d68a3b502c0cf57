//! What the manifests say.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xtask::process::output;
use xtask::workspace::{cargo, root};

const RUST_VERSION: &str = env!("CARGO_PKG_RUST_VERSION");
const FIELDS: [&str; 6] =
    ["description", "license", "readme", "keywords", "categories", "rust_version"];
const FILES: [&str; 3] = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"];

/// The workspace's packages, and all that they depend on.
pub(super) struct Metadata(Vec<Package>);

pub(super) struct Package {
    pub(super) name: String,
    manifest: Value,
}

impl Metadata {
    pub(super) fn read() -> Result<Self> {
        let json = output(cargo().args(["metadata", "--format-version=1", "--all-features"]))?;
        let json: Value = serde_json::from_str(&json)?;
        let package = |manifest: &Value| {
            Some(Package { name: manifest["name"].as_str()?.into(), manifest: manifest.clone() })
        };
        let packages =
            json["packages"].as_array().and_then(|all| all.iter().map(package).collect());
        packages.map(Self).context("Cargo listed no packages")
    }

    pub(super) fn published(&self) -> impl Iterator<Item = &Package> {
        self.0.iter().filter(|package| {
            let path = package.manifest["manifest_path"].as_str().map(Path::new);
            path.is_some_and(|path| path.starts_with(root().join("crates")))
        })
    }

    /// Clippy's `incompatible_msrv` does the same for what the code uses of the standard library.
    pub(super) fn check_rust(&self) -> Result<()> {
        for Package { name, manifest } in &self.0 {
            let Some(needed) = manifest["rust_version"].as_str() else { continue };
            ensure!(minor(needed)? <= minor(RUST_VERSION)?, "{name} needs Rust {needed}");
        }
        Ok(())
    }
}

impl Package {
    /// Checks that it has all that a registry shows, given where it was unpacked.
    pub(super) fn check_contents(&self, folder: &Path) -> Result<()> {
        let Self { name, manifest } = self;
        for field in FIELDS {
            let is_empty = manifest[field].as_array().is_some_and(Vec::is_empty);
            ensure!(!manifest[field].is_null() && !is_empty, "{name} has no {field}");
        }
        for file in FILES {
            ensure!(folder.join(file).is_file(), "{name} lacks {file}");
        }
        Ok(())
    }
}

fn minor(version: &str) -> Result<u32> {
    Ok(version.split('.').nth(1).unwrap_or("0").parse()?)
}
