//! A journal that is opened as its broker starts, so that starting is the one step that can fail.

use std::path::{Path, PathBuf};

use fairlane_core::store::{Storage, Store, StoreError};
use fairlane_store::Journal;

pub(super) struct Folder {
    path: PathBuf,
    journal: Option<Journal>,
}

impl Folder {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.into(), journal: None }
    }
}

impl Storage for Folder {
    fn open(&mut self, virtual_host: &str) -> Result<Box<dyn Store>, StoreError> {
        let journal = self.journal.take().map_or_else(|| Journal::in_folder(&self.path), Ok)?;
        self.journal.insert(journal).open(virtual_host)
    }
}
