//! A disk in memory that misbehaves on request.

mod contents;
mod handles;
mod state;

use std::{
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use self::state::State;
use super::Folder;

/// A disk in memory that can lose power, fail and fill up. Clones are the same disk.
///
/// Pass it to [`Journal::in_memory`](crate::Journal::in_memory). All its chances follow from its
/// seed.
#[derive(Clone)]
pub struct MemoryDisk(Arc<Mutex<State>>);

impl MemoryDisk {
    /// An empty disk without a size limit.
    pub fn new() -> Self {
        Self::with_seed(0)
    }

    /// An empty disk whose chances follow from `seed`.
    pub fn with_seed(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State::new(seed))))
    }

    /// Ends the process that uses the disk, as `SIGKILL` does. Its journal can do nothing more,
    /// its locks are released and planned faults are called off. What it wrote stays, synced or not.
    pub fn kill(&self) {
        self.0.lock().kill();
    }

    /// Does what [`kill`](Self::kill) does, and then loses, tears and reorders whatever was not
    /// synced, the names of files included.
    pub fn cut_power(&self) {
        self.0.lock().cut_power();
    }

    /// Lets this many more changes and syncs through and fails all later ones, so that a crash
    /// can come in the middle of a call. Follow it with [`kill`](Self::kill) or
    /// [`cut_power`](Self::cut_power).
    pub fn halt_after(&self, operations: u32) {
        self.0.lock().halt_in = Some(operations);
    }

    /// Lets this many more writes through, and fails the next one part of the way.
    pub fn fail_write_after(&self, writes: u32) {
        self.0.lock().write_fails_in = Some(writes);
    }

    /// Lets this many more syncs through, and fails the next. As on Linux, what it could not write
    /// stays readable until the power is cut, and later syncs do not try it again.
    pub fn fail_sync_after(&self, syncs: u32) {
        self.0.lock().sync_fails_in = Some(syncs);
    }

    /// Limits the total length of all files, or lifts the limit.
    pub fn set_capacity(&self, bytes: Option<u64>) {
        self.0.lock().capacity = bytes;
    }

    /// The total length of all files.
    pub fn used(&self) -> u64 {
        self.0.lock().used()
    }

    /// A copy of every file, in order of path.
    pub fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        self.0.lock().files()
    }

    /// Puts a file on the disk behind the journal's back, or with `None` takes it away.
    pub fn replace_file(&self, path: impl AsRef<Path>, bytes: Option<&[u8]>) {
        self.0.lock().replace_file(path.as_ref(), bytes);
    }

    pub(crate) fn root(&self) -> io::Result<Box<dyn Folder>> {
        handles::root(&self.0)
    }
}

impl Default for MemoryDisk {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryDisk").field("used", &self.used()).finish_non_exhaustive()
    }
}
