//! The operating system's files.

use std::{
    fs::{self, OpenOptions, TryLockError},
    hash::{BuildHasher, RandomState},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use super::{File, Folder, already_locked};

const LOCK: &str = "lock";

pub(crate) struct RealFolder {
    path: PathBuf,
    /// Kept open, so that syncing cannot fail for want of a descriptor.
    handle: FolderHandle,
    lock: fs::File,
}

impl RealFolder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        create_durably(&std::path::absolute(path)?)?;
        let lock = options().create(true).open(path.join(LOCK))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => already_locked(),
            TryLockError::Error(error) => error,
        })?;
        Ok(Self { path: path.to_owned(), handle: FolderHandle::open(path)?, lock })
    }
}

impl Drop for RealFolder {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the descriptor.
        let _ = self.lock.unlock();
    }
}

fn create_durably(path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    create_durably(parent)?;
    fs::create_dir_all(path)?;
    FolderHandle::open(parent)?.sync()
}

fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true);
    // Messages are nobody else's business.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Only Unix lets a folder be opened and synced.
struct FolderHandle(Option<fs::File>);

impl FolderHandle {
    fn open(path: &Path) -> io::Result<Self> {
        cfg!(unix).then(|| fs::File::open(path)).transpose().map(Self)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.as_ref().map_or(Ok(()), fs::File::sync_all)
    }
}

impl Folder for RealFolder {
    fn path(&self) -> &Path {
        &self.path
    }

    fn subfolder(&self, name: &str) -> io::Result<Box<dyn Folder>> {
        let folder = Self::open(&self.path.join(name))?;
        // The process that made it may have died before it could sync the name.
        self.sync()?;
        Ok(Box::new(folder))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        fs::read_dir(&self.path)?.map(|entry| entry.map(name)).collect()
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(Box::new(options().create(true).truncate(true).open(self.path.join(name))?))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(Box::new(options().open(self.path.join(name))?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn sync(&self) -> io::Result<()> {
        self.handle.sync()
    }

    fn secret(&self) -> u64 {
        RandomState::new().hash_one(&self.path)
    }
}

fn at(mut file: &fs::File, offset: u64) -> io::Result<&fs::File> {
    file.seek(SeekFrom::Start(offset))?;
    Ok(file)
}

impl File for fs::File {
    fn len(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        at(self, offset)?.read_exact(buffer)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        at(self, offset)?.write_all(bytes)
    }

    fn allocate(&self, from: u64, to: u64) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        match rustix::io::retry_on_intr(|| {
            rustix::fs::fallocate(self, rustix::fs::FallocateFlags::empty(), from, to - from)
        }) {
            Err(rustix::io::Errno::OPNOTSUPP | rustix::io::Errno::NOSYS) => {}
            outcome => return Ok(outcome?),
        }
        io::copy(&mut io::repeat(0).take(to - from), &mut at(self, from)?).map(drop)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
