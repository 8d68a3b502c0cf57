//! Installs the binary and builds a program, outside the checkout, and passes a job between them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use xtask::process::{output, run};
use xtask::servers::Server;
use xtask::workspace::cargo;

use super::VERSION;

const JOB: &str = "resize 1.png";
const PROGRAM: &str = r#"
fn main() -> fairlane::Result<()> {
    futures::executor::block_on(async {
        let client = fairlane::connect(std::env::var("FAIRLANE_URL").unwrap()).await?;
        let delivery = client.queue("jobs").declare().await?.get().await?.expect("no job came");
        print!("{}", String::from_utf8_lossy(delivery.body()));
        delivery.ack().await?;
        client.close().await
    })
}
"#;

/// Where Fairlane comes from.
pub(super) enum Source {
    Packages { config: PathBuf, cli: PathBuf },
    Git(String),
}

pub(super) fn run_a_job(source: &Source) -> Result<()> {
    let home = tempfile::tempdir()?;
    let home = home.path();
    let binary = source.install(home)?;
    source.write_program(home)?;

    let data = home.join("data");
    let server = Server::fairlane(&binary, ["--http=off".as_ref(), "--data-dir".as_ref(), &*data])?;
    run(Command::new(&binary).args(["publish", "jobs", JOB]).env("FAIRLANE_URL", server.url()))?;
    let received = output(source.cargo(home, "run").env("FAIRLANE_URL", server.url()))?;
    ensure!(received == JOB, "the program received {received:?}");
    Ok(())
}

impl Source {
    fn install(&self, home: &Path) -> Result<PathBuf> {
        let mut install = self.cargo(home, "install");
        install.args(["--debug", "--root", "."]);
        run(match self {
            Self::Packages { cli, .. } => install.arg("--path").arg(cli),
            Self::Git(url) => install.args(["--locked", "--git", url, "fairlane-cli"]),
        })?;
        Ok(home.join("bin/fairlane").with_extension(env::consts::EXE_EXTENSION))
    }

    fn write_program(&self, home: &Path) -> Result<()> {
        let dependency = match self {
            Self::Packages { .. } => format!("{VERSION:?}"),
            Self::Git(url) => format!("{{ git = {url:?} }}"),
        };
        let manifest = format!(
            "[package]\nname = \"stranger\"\nedition = \"2024\"\n\
             [dependencies]\nfairlane = {dependency}\nfutures = \"0.3\"\n"
        );
        fs::write(home.join("Cargo.toml"), manifest)?;
        fs::create_dir(home.join("src"))?;
        Ok(fs::write(home.join("src/main.rs"), PROGRAM)?)
    }

    /// Builds as the workspace does and in the same folder, to reuse the dependencies.
    fn cargo(&self, home: &Path, subcommand: &str) -> Command {
        let mut cargo = cargo();
        cargo.current_dir(home).env("CARGO_PROFILE_DEV_DEBUG", "false").arg(subcommand);
        if let Self::Packages { config, .. } = self {
            cargo.arg("--config").arg(config);
        }
        cargo
    }
}
