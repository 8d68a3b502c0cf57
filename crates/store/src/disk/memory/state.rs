//! A memory disk's files, names and planned faults.

use std::{
    collections::{BTreeMap, BTreeSet},
    io, mem,
    path::{Path, PathBuf},
};

use fastrand::Rng;

use super::contents::{Change, Contents};

pub(super) type Inode = u64;
type Names = BTreeMap<PathBuf, Inode>;

/// A file gains a name, loses one, or both at once.
pub(super) struct Naming {
    pub(super) inode: Inode,
    pub(super) from: Option<PathBuf>,
    pub(super) to: Option<PathBuf>,
}

impl Naming {
    fn apply(&self, names: &mut Names) {
        if let Some(from) = self.from.as_ref().filter(|from| names.get(*from) == Some(&self.inode))
        {
            names.remove(from);
        }
        names.extend(self.to.clone().map(|to| (to, self.inode)));
    }

    fn is_in(&self, folder: &Path) -> bool {
        self.from.iter().chain(&self.to).any(|path| path.parent() == Some(folder))
    }
}

pub(super) struct State {
    pub(super) rng: Rng,
    /// Counts crashes. A handle from before the last one is dead.
    pub(super) life: u64,
    pub(super) locks: BTreeSet<PathBuf>,
    pub(super) capacity: Option<u64>,
    pub(super) halt_in: Option<u32>,
    pub(super) write_fails_in: Option<u32>,
    pub(super) sync_fails_in: Option<u32>,
    pub(super) names: Names,
    durable_names: Names,
    unsynced_names: Vec<Naming>,
    inodes: BTreeMap<Inode, Contents>,
    last_inode: Inode,
}

/// Counts a planned fault down, and says whether this is its turn.
fn strikes(countdown: &mut Option<u32>) -> bool {
    let strikes = *countdown == Some(0);
    *countdown = countdown.and_then(|left| left.checked_sub(1));
    strikes
}

impl State {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            life: 0,
            locks: BTreeSet::new(),
            capacity: None,
            halt_in: None,
            write_fails_in: None,
            sync_fails_in: None,
            names: Names::new(),
            durable_names: Names::new(),
            unsynced_names: Vec::new(),
            inodes: BTreeMap::new(),
            last_inode: 0,
        }
    }

    pub(super) fn kill(&mut self) {
        self.life += 1;
        self.locks.clear();
        (self.halt_in, self.write_fails_in, self.sync_fails_in) = (None, None, None);
    }

    pub(super) fn cut_power(&mut self) {
        self.kill();
        for naming in mem::take(&mut self.unsynced_names) {
            if self.rng.bool() {
                naming.apply(&mut self.durable_names);
            }
        }
        self.names.clone_from(&self.durable_names);
        self.drop_nameless();
        self.inodes.values_mut().for_each(|contents| contents.cut_power(&mut self.rng));
    }

    /// Accounts for one change or sync.
    pub(super) fn operate(&mut self) -> io::Result<()> {
        match &mut self.halt_in {
            Some(0) => return Err(io::Error::other("the disk has halted")),
            Some(left) => *left -= 1,
            None => {}
        }
        Ok(())
    }

    pub(super) fn used(&self) -> u64 {
        self.names.values().map(|inode| self.inodes[inode].cached.len() as u64).sum()
    }

    pub(super) fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let copy =
            |(path, inode): (&PathBuf, _)| (path.clone(), self.inodes[inode].cached.to_vec());
        self.names.iter().map(copy).collect()
    }

    pub(super) fn replace_file(&mut self, path: &Path, bytes: Option<&[u8]>) {
        if let Some(&inode) = self.names.get(path) {
            self.name(Naming { inode, from: Some(path.to_owned()), to: None });
        }
        if let Some(bytes) = bytes {
            let inode = self.create(path.to_owned());
            let contents = self.inodes.entry(inode).or_default();
            contents.change(Change::Write(0, bytes.to_vec()));
            contents.sync();
        }
        self.persist_names(path.parent().unwrap_or(path));
    }

    pub(super) fn create(&mut self, path: PathBuf) -> Inode {
        self.last_inode += 1;
        self.inodes.insert(self.last_inode, Contents::default());
        self.name(Naming { inode: self.last_inode, from: None, to: Some(path) });
        self.last_inode
    }

    pub(super) fn find(&self, path: &Path) -> io::Result<Inode> {
        self.names.get(path).copied().ok_or(io::ErrorKind::NotFound.into())
    }

    pub(super) fn name(&mut self, naming: Naming) {
        naming.apply(&mut self.names);
        self.unsynced_names.push(naming);
    }

    pub(super) fn contents(&mut self, inode: Inode) -> io::Result<&mut Contents> {
        self.inodes.get_mut(&inode).ok_or(io::ErrorKind::NotFound.into())
    }

    /// How long a file can become before the disk is full.
    fn longest(&mut self, inode: Inode) -> io::Result<usize> {
        let free = self.capacity.map_or(u64::MAX, |capacity| capacity.saturating_sub(self.used()));
        let len = self.contents(inode)?.cached.len();
        Ok(len.saturating_add(usize::try_from(free).unwrap_or(usize::MAX)))
    }

    pub(super) fn write(&mut self, inode: Inode, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let room = self.longest(inode)?.saturating_sub(offset);
        let (len, outcome) = if strikes(&mut self.write_fails_in) {
            (self.rng.usize(..=bytes.len().min(room)), Err(io::Error::other("the write failed")))
        } else if room < bytes.len() {
            (room, Err(io::ErrorKind::StorageFull.into()))
        } else {
            (bytes.len(), Ok(()))
        };
        if len > 0 {
            self.contents(inode)?.change(Change::Write(offset, bytes[..len].to_vec()));
        }
        outcome
    }

    /// Like `fallocate`, it keeps what it got when it cannot get everything.
    pub(super) fn resize(&mut self, inode: Inode, len: usize) -> io::Result<()> {
        let got = len.min(self.longest(inode)?);
        self.contents(inode)?.change(Change::Resize(got));
        if got == len { Ok(()) } else { Err(io::ErrorKind::StorageFull.into()) }
    }

    pub(super) fn sync_file(&mut self, inode: Inode) -> io::Result<()> {
        let (outcome, mut rng) = (self.sync_outcome(), self.rng.fork());
        match outcome {
            Ok(()) => self.contents(inode)?.sync(),
            Err(_) => self.contents(inode)?.sync_partly(&mut rng),
        }
        outcome
    }

    pub(super) fn sync_folder(&mut self, folder: &Path) -> io::Result<()> {
        self.sync_outcome().map(|()| self.persist_names(folder))
    }

    fn sync_outcome(&mut self) -> io::Result<()> {
        match strikes(&mut self.sync_fails_in) {
            true => Err(io::Error::other("the sync failed")),
            false => Ok(()),
        }
    }

    fn persist_names(&mut self, folder: &Path) {
        for naming in self.unsynced_names.extract_if(.., |naming| naming.is_in(folder)) {
            naming.apply(&mut self.durable_names);
        }
        self.drop_nameless();
    }

    fn drop_nameless(&mut self) {
        let unsynced = self.unsynced_names.iter().map(|naming| &naming.inode);
        let named: BTreeSet<_> = self.durable_names.values().chain(unsynced).collect();
        self.inodes.retain(|inode, _| named.contains(inode));
    }
}
