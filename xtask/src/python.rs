//! The Python environment of the conformance suite, the interop programs and their linters.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

use crate::process::run;
use crate::workspace::{root, target};

/// The command `python -m`, from a virtual environment that is first brought up to date.
pub fn module() -> Result<Command> {
    static IS_UP_TO_DATE: AtomicBool = AtomicBool::new(false);
    if !IS_UP_TO_DATE.load(Relaxed) {
        install()?;
        IS_UP_TO_DATE.store(true, Relaxed);
    }
    Ok(python_m())
}

fn install() -> Result<()> {
    if !interpreter().exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(environment()))?;
    }
    run(python_m().args(["pip", "install", "--quiet", "--requirement", "interop/requirements.txt"]))
}

fn python_m() -> Command {
    let mut command = Command::new(interpreter());
    command.current_dir(root()).arg("-m");
    command
}

fn environment() -> PathBuf {
    target().join("python")
}

fn interpreter() -> PathBuf {
    environment().join("bin/python")
}
