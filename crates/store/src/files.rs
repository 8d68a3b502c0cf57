//! The files of one virtual host, with errors that name them and say how bad it is.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use fairlane_core::store::StoreError;

use crate::{
    Result,
    disk::{File, Folder},
    format::frame::{FILE_HEADER_LEN, FileHeader, Stamp, VERSION},
};

pub(crate) const CHECKPOINT: &str = "checkpoint";
pub(crate) const NEW_CHECKPOINT: &str = "checkpoint.new";
/// The file number that a checkpoint is stamped with. Segments start at 1.
pub(crate) const CHECKPOINT_NUMBER: u64 = 0;

/// A place where a file does not hold what was written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// The file.
    pub file: PathBuf,
    /// Where the damage starts, in bytes.
    pub offset: u64,
    /// What is wrong.
    pub problem: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is damaged at offset {}: {}", self.file.display(), self.offset, self.problem)
    }
}

impl From<Damage> for StoreError {
    fn from(damage: Damage) -> Self {
        Self::Damaged(format!("{damage}; `fairlane salvage` recovers what is intact"))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
struct DiskError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

/// An error that trying again cannot mend.
pub(crate) fn failed(action: &'static str, path: &Path, cause: io::Error) -> StoreError {
    StoreError::Failed(Box::new(DiskError { action, path: path.to_owned(), cause }))
}

pub(crate) fn disk_error(action: &'static str, path: &Path, cause: io::Error) -> StoreError {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    // ENFILE and EMFILE have no `ErrorKind`, and the same numbers on every Unix.
    let out_of_descriptors = cfg!(unix) && matches!(cause.raw_os_error(), Some(23 | 24));
    if out_of_descriptors || matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge) {
        return StoreError::Exhausted(Box::new(DiskError { action, path: path.to_owned(), cause }));
    }
    failed(action, path, cause)
}

/// Whether something worked, where being short of resources is an answer and not an error.
pub(crate) fn had_room(outcome: Result<()>) -> Result<bool> {
    match outcome {
        Err(StoreError::Exhausted(_)) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub(crate) fn segment_name(number: u64) -> String {
    format!("{number:010}.segment")
}

pub(crate) struct Files {
    folder: Box<dyn Folder>,
    /// The same in all files of a journal.
    pub(crate) salt: u64,
}

impl Files {
    pub(crate) fn new(folder: Box<dyn Folder>) -> Self {
        Self { salt: folder.secret(), folder }
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn damage(&self, name: &str, offset: u64, problem: &str) -> Damage {
        Damage { file: self.path().join(name), offset, problem: problem.to_owned() }
    }

    /// The numbers of all segment files, in increasing order.
    pub(crate) fn segments(&self) -> Result<Vec<u64>> {
        let names = self.folder.list().map_err(|error| disk_error("list", self.path(), error))?;
        let number = |name: &String| {
            let number = name.split_once('.')?.0.parse::<i64>().ok()?.unsigned_abs();
            (segment_name(number) == *name).then_some(number)
        };
        let mut numbers: Vec<u64> = names.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn named(&self, name: &str, number: u64, file: Box<dyn File>) -> NamedFile {
        let stamp = Stamp { salt: self.salt, file: number };
        NamedFile { file, path: self.path().join(name), stamp }
    }

    pub(crate) fn create(&self, name: &str, number: u64) -> Result<NamedFile> {
        let file = self.folder.create(name).map_err(|error| self.error("create", name, error))?;
        Ok(self.named(name, number, file))
    }

    pub(crate) fn open(&self, name: &str, number: u64) -> Result<Option<NamedFile>> {
        match self.folder.open(name) {
            Ok(file) => Ok(Some(self.named(name, number, file))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.error("open", name, error)),
        }
    }

    /// Opens a segment that must exist.
    pub(crate) fn open_segment(&self, number: u64) -> Result<NamedFile> {
        let name = segment_name(number);
        self.open(&name, number)?.ok_or_else(|| self.missing(&name).into())
    }

    pub(crate) fn missing(&self, name: &str) -> Damage {
        self.damage(name, 0, "the file is missing")
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.folder.rename(from, to).map_err(|error| self.error("rename", from, error))
    }

    /// Removes a file if it exists.
    pub(crate) fn remove(&self, name: &str) -> Result<()> {
        match self.folder.remove(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome.map_err(|error| self.error("remove", name, error)),
        }
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.folder.sync().map_err(|error| failed("sync", self.path(), error))
    }

    fn error(&self, action: &'static str, name: &str, cause: io::Error) -> StoreError {
        disk_error(action, &self.path().join(name), cause)
    }
}

pub(crate) struct NamedFile {
    file: Box<dyn File>,
    path: PathBuf,
    pub(crate) stamp: Stamp,
}

impl NamedFile {
    pub(crate) fn number(&self) -> u64 {
        self.stamp.file
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn damage(&self, offset: u64, problem: impl ToString) -> Damage {
        Damage { file: self.path.clone(), offset, problem: problem.to_string() }
    }

    pub(crate) fn len(&self) -> Result<u64> {
        self.file.len().map_err(|error| disk_error("measure", &self.path, error))
    }

    pub(crate) fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read(offset, buffer)
    }

    pub(crate) fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.write(offset, bytes).map_err(|error| disk_error("write to", &self.path, error))
    }

    /// Grows the file from `from` bytes to `to`, or leaves it as it is.
    pub(crate) fn allocate(&self, from: u64, to: u64) -> Result<()> {
        self.file.allocate(from, to).or_else(|error| {
            self.truncate(from)?;
            Err(disk_error("extend", &self.path, error))
        })
    }

    pub(crate) fn truncate(&self, len: u64) -> Result<()> {
        self.file.truncate(len).map_err(|error| failed("truncate", &self.path, error))
    }

    /// A failure is final whatever its cause: the system may have dropped the data, and would
    /// report success the next time.
    pub(crate) fn sync(&self) -> Result<()> {
        self.file.sync().map_err(|error| failed("sync", &self.path, error))
    }

    pub(crate) fn write_header(&self) -> Result<()> {
        self.write(0, &FileHeader { version: VERSION, salt: self.stamp.salt }.encode())
    }

    /// The salt in the file's header, if that is intact. Another version is an error.
    pub(crate) fn read_salt(&self) -> Result<Option<u64>> {
        let mut bytes = [0; FILE_HEADER_LEN as usize];
        match self.read(0, &mut bytes).ok().and_then(|()| FileHeader::decode(&bytes)) {
            Some(FileHeader { version, .. }) if version != VERSION => {
                let problem = format!(
                    "its format has version {version} and this Fairlane reads version {VERSION}; \
                     use the Fairlane that wrote it"
                );
                Err(failed("read", &self.path, io::Error::other(problem)))
            }
            header => Ok(header.map(|header| header.salt)),
        }
    }

    /// The damage to the file's header, if any.
    pub(crate) fn header_damage(&self) -> Result<Option<Damage>> {
        let intact = self.read_salt()? == Some(self.stamp.salt);
        Ok((!intact).then(|| self.damage(0, "the header is not that of this journal")))
    }
}
