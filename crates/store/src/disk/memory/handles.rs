//! Open folders and files of a memory disk.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Mutex, MutexGuard};

use super::state::{Inode, Naming, State};
use crate::disk::{File, Folder, already_locked};

pub(super) fn root(disk: &Arc<Mutex<State>>) -> io::Result<Box<dyn Folder>> {
    let life = disk.lock().life;
    Process { disk: Arc::clone(disk), life }.lock(PathBuf::new())
}

/// Access to the disk until the next crash.
#[derive(Clone)]
struct Process {
    disk: Arc<Mutex<State>>,
    life: u64,
}

impl Process {
    fn look(&self) -> io::Result<MutexGuard<'_, State>> {
        let state = self.disk.lock();
        if state.life == self.life { Ok(state) } else { Err(io::Error::other("it has crashed")) }
    }

    fn change(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.look()?;
        state.operate()?;
        Ok(state)
    }

    fn lock(&self, path: PathBuf) -> io::Result<Box<dyn Folder>> {
        if !self.look()?.locks.insert(path.clone()) {
            return Err(already_locked());
        }
        Ok(Box::new(MemoryFolder { process: self.clone(), path }))
    }

    fn file(&self, inode: Inode) -> Box<dyn File> {
        Box::new(MemoryFile { process: self.clone(), inode })
    }
}

struct MemoryFolder {
    process: Process,
    path: PathBuf,
}

impl MemoryFolder {
    fn unname(&self, name: &str, to: Option<PathBuf>) -> io::Result<()> {
        let (mut state, from) = (self.process.change()?, self.path.join(name));
        let inode = state.find(&from)?;
        state.name(Naming { inode, from: Some(from), to });
        Ok(())
    }
}

impl Drop for MemoryFolder {
    fn drop(&mut self) {
        if let Ok(mut state) = self.process.look() {
            state.locks.remove(&self.path);
        }
    }
}

impl Folder for MemoryFolder {
    fn path(&self) -> &Path {
        &self.path
    }

    fn subfolder(&self, name: &str) -> io::Result<Box<dyn Folder>> {
        self.process.lock(self.path.join(name))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let state = self.process.look()?;
        let inside = state.names.keys().filter_map(|path| path.strip_prefix(&self.path).ok());
        let names: BTreeSet<_> = inside.filter_map(|path| path.iter().next()?.to_str()).collect();
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(self.process.file(self.process.change()?.create(self.path.join(name))))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(self.process.file(self.process.look()?.find(&self.path.join(name))?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.unname(from, Some(self.path.join(to)))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.unname(name, None)
    }

    fn sync(&self) -> io::Result<()> {
        self.process.change()?.sync_folder(&self.path)
    }

    fn secret(&self) -> u64 {
        self.process.disk.lock().rng.u64(..)
    }
}

struct MemoryFile {
    process: Process,
    inode: Inode,
}

impl File for MemoryFile {
    fn len(&self) -> io::Result<u64> {
        Ok(self.process.look()?.contents(self.inode)?.cached.len() as u64)
    }

    fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.process.look()?.contents(self.inode)?.cached.read(offset as usize, buffer)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.process.change()?.write(self.inode, offset as usize, bytes)
    }

    fn allocate(&self, _from: u64, to: u64) -> io::Result<()> {
        self.process.change()?.resize(self.inode, to as usize)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.process.change()?.resize(self.inode, len as usize)
    }

    fn sync(&self) -> io::Result<()> {
        self.process.change()?.sync_file(self.inode)
    }
}
