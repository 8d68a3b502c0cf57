//! The Python environment of the conformance suite, the interop programs and their linters.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::process::run;
use crate::workspace::{root, target};

/// The command `python -m`, from a virtual environment that is first brought up to date.
pub fn module() -> Result<Command> {
    if !interpreter().exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(environment()))?;
    }
    run(python_m().args([
        "pip",
        "install",
        "--quiet",
        "--requirement",
        "interop/requirements.txt",
    ]))?;
    Ok(python_m())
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
