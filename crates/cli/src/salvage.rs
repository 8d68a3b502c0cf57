//! `fairlane salvage`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use fairlane::store::Journal;

use crate::config::{Config, DEFAULT_DATA_DIR};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder to check [default: fairlane-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// A config file that names the folder
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    let config = Config::read(arguments.config.as_deref())?;
    let folder = arguments.data_dir.or(config.data_dir).unwrap_or(DEFAULT_DATA_DIR.into());
    ensure!(folder.is_dir(), "there is no folder {folder:?}; name the server's with --data-dir");
    let reports = Journal::in_folder(&folder)?.salvage()?;
    ensure!(!reports.is_empty(), "{folder:?} holds no journal; name the server's with --data-dir");
    reports.iter().for_each(|report| println!("{report}"));
    Ok(())
}
