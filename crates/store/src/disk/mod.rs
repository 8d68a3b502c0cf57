//! The little that the journal asks of a disk.

mod memory;
mod real;

use std::{io, path::Path};

pub use memory::MemoryDisk;
pub(crate) use real::RealFolder;

/// A folder that is locked for as long as this value lives.
///
/// A change to its names may be lost in a power cut, whatever came later, until it is synced.
pub(crate) trait Folder: Send + Sync {
    fn path(&self) -> &Path;

    /// Opens and locks a folder inside this one. If it is new, it is made durably.
    fn subfolder(&self, name: &str) -> io::Result<Box<dyn Folder>>;

    fn list(&self) -> io::Result<Vec<String>>;

    /// Makes an empty file, in place of any that has the name.
    fn create(&self, name: &str) -> io::Result<Box<dyn File>>;

    fn open(&self, name: &str) -> io::Result<Box<dyn File>>;

    /// Replaces `to` in one step.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    fn remove(&self, name: &str) -> io::Result<()>;

    fn sync(&self) -> io::Result<()>;

    /// A number that no publisher can guess.
    fn secret(&self) -> u64;
}

/// An open file. Any part of any write may be lost in a power cut until it is synced.
pub(crate) trait File: Send {
    fn len(&self) -> io::Result<u64>;

    /// Fills `buffer`, or fails if the file ends first.
    fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Grows the file from `from` bytes to `to` with zeros that take up real space.
    fn allocate(&self, from: u64, to: u64) -> io::Result<()>;

    fn truncate(&self, len: u64) -> io::Result<()>;

    fn sync(&self) -> io::Result<()>;
}

fn already_locked() -> io::Error {
    let advice = "another broker is using it; stop that one, or choose another folder";
    io::Error::new(io::ErrorKind::ResourceBusy, advice)
}
