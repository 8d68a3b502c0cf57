//! A folder with a journal for each virtual host.

use std::{fmt, path::Path, sync::Arc};

use fairlane_core::store::{Storage, Store};

use crate::{
    Result,
    disk::{Folder, MemoryDisk, RealFolder},
    files::{Files, disk_error, failed},
    format::frame::mix,
    host::HostStore,
    salvage::{Salvage, salvage},
};

const HOST_PREFIX: &str = "vhost-";

/// The durable state of a broker: a folder with a log for each virtual host.
///
/// The folder is locked until this value is dropped and every store that it opened has ended.
pub struct Journal {
    root: Arc<dyn Folder>,
    segment_size: u64,
}

impl Journal {
    /// Opens the journal in the folder `path`, which is created if need be.
    ///
    /// Fails if another broker is using the folder.
    pub fn in_folder(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let root = RealFolder::open(path).map_err(|error| failed("open", path, error))?;
        Ok(Self { root: Arc::new(root), segment_size: 16 << 20 })
    }

    /// Opens the journal on `disk`.
    ///
    /// Fails if another broker is using the disk.
    pub fn in_memory(disk: &MemoryDisk) -> Result<Self> {
        let root = disk.root().map_err(|error| failed("open", "a memory disk".as_ref(), error))?;
        Ok(Self { root: root.into(), segment_size: 256 << 10 })
    }

    /// Sets the size at which a new file is started, within 1 KiB and 1 GiB.
    ///
    /// Space comes back a file at a time. The default is 16 MiB, or 256 KiB in memory.
    #[must_use]
    pub fn segment_size(mut self, bytes: u64) -> Self {
        self.segment_size = bytes.clamp(1 << 10, 1 << 30);
        self
    }

    /// Checks every record, and rebuilds each damaged virtual host from those that are intact.
    ///
    /// It returns a report for each virtual host, and changes none that is undamaged. Rebuilding
    /// one takes as much free space as its messages do.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// for report in fairlane_store::Journal::in_folder(&folder)?.salvage()? {
    ///     println!("{report}");
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn salvage(&mut self) -> Result<Vec<Salvage>> {
        let mut names =
            self.root.list().map_err(|error| failed("list", self.root.path(), error))?;
        names.retain(|name| name.starts_with(HOST_PREFIX));
        names.sort_unstable();
        names.iter().map(|name| salvage(self.files(name)?, self.segment_size)).collect()
    }

    fn files(&self, name: &str) -> Result<Files> {
        let folder = self.root.subfolder(name);
        folder
            .map(Files::new)
            .map_err(|error| disk_error("open", &self.root.path().join(name), error))
    }
}

impl Storage for Journal {
    fn open(&mut self, virtual_host: &str) -> Result<Box<dyn Store>> {
        let files = self.files(&folder_name(virtual_host))?;
        Ok(Box::new(HostStore::new(files, self.segment_size, Arc::clone(&self.root))))
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Journal").field("path", &self.root.path()).finish_non_exhaustive()
    }
}

/// A name that is safe and distinct on every file system, those that ignore case included.
fn folder_name(virtual_host: &str) -> String {
    const LONGEST: usize = 100;
    let mut name = HOST_PREFIX.to_owned();
    for byte in virtual_host.bytes() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => name.push(byte.into()),
            _ => name += &format!("%{byte:02X}"),
        }
    }
    match name.len() {
        ..=LONGEST => name,
        _ => format!("{}~{:016x}", &name[..LONGEST], mix(name.bytes().map(u64::from))),
    }
}
