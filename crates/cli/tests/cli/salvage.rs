//! `fairlane salvage`.

use std::{fs, os::unix::fs::FileExt, path::Path};

use anyhow::{Result, bail};

use crate::folder::{Folder, SERVE};

/// Overwrites a byte of `text`, in whichever file under `folder` has it.
fn damage(folder: &Path, text: &str) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            return damage(&path, text);
        }
        if let Some(at) = fs::read(&path)?.windows(text.len()).position(|it| it == text.as_bytes())
        {
            return Ok(fs::File::options()
                .write(true)
                .open(path)?
                .write_all_at(b"!", at as u64)?);
        }
    }
    bail!("{text:?} is not stored")
}

#[test]
fn recovers_every_message_but_the_damaged_one() -> Result<()> {
    let folder = Folder::new();
    let server = folder.serve("");
    for job in ["first", "unlucky", "third"] {
        server.fill(&[job])?;
    }
    folder.run("salvage", "").fails_with("another broker is using it");
    server.stop();

    damage(&folder.path("fairlane-data"), "unlucky")?;
    folder.run(SERVE, "").fails_with("run: fairlane salvage --data-dir \"fairlane-data\"");
    let report = folder.run("salvage", "").succeeds().out;
    assert!(report.contains(".segment"), "{report}");
    assert_eq!(folder.serve("").drain("jobs")?, ["first", "third"]);
    Ok(())
}

#[test]
fn leaves_intact_data_alone() -> Result<()> {
    let folder = Folder::new();
    folder.write("f.toml", "data_dir = 'data'");
    let server = folder.serve("--config f.toml");
    server.fill(&["job"])?;
    server.stop();
    folder.run("salvage --config f.toml", "").succeeds();
    assert_eq!(folder.serve("--config f.toml").drain("jobs")?, ["job"]);
    Ok(())
}

#[test]
fn refuses_a_folder_without_a_journal() {
    let folder = Folder::new();
    folder.run("salvage", "").fails_with("there is no folder \"fairlane-data\"");
    folder.run("salvage --data-dir .", "").fails_with("holds no journal");
}
