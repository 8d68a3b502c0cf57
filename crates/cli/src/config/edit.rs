//! Changing a config file, and nothing else in it.

use std::{
    fs,
    io::{self, Write},
    path::{self, Path},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use toml_edit::DocumentMut;

use super::Source;

/// Lets `change` edit the file at `path`, which need not exist yet. The file is replaced whole, by
/// one that is valid and that only its owner can read.
pub(crate) fn edit(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
    let cannot = |verb| format!("cannot {verb} {path:?}");
    // A link stays a link.
    let target = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    let folder = target.parent().with_context(|| cannot("write"))?;
    let _turn = lock(folder).with_context(|| cannot("write"))?;
    let before = match fs::read_to_string(&target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        text => text.with_context(|| cannot("read"))?,
    };
    // This parser's errors quote the file, so the other one goes first.
    Source { path, text: &before }.parse()?;
    let mut document: DocumentMut = before.parse().ok().with_context(|| cannot("edit"))?;
    change(&mut document)?;
    let after = document.to_string();
    Source { path, text: &after }.parse().context("the change would make the file invalid")?;
    replace(&target, folder, &after).with_context(|| cannot("write"))
}

/// Makes edits take turns. The file cannot carry the lock, since it is replaced.
fn lock(folder: &Path) -> io::Result<Option<fs::File>> {
    let folder = cfg!(unix).then(|| fs::File::open(folder)).transpose()?;
    folder.iter().try_for_each(fs::File::lock)?;
    Ok(folder)
}

fn replace(target: &Path, folder: &Path, text: &str) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(folder)?;
    // The server may run as another user than the one who edits.
    #[cfg(unix)]
    if let Ok(old) = fs::metadata(target) {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(&file, Some(old.uid()), None)?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
