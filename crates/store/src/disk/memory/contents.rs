//! One file, as the process sees it and as a power cut would leave it.

use std::{io, mem};

use fastrand::Rng;

/// Writes tear at multiples of this. Real sectors are larger, and tear small records less often.
const SECTOR: usize = 64;

/// A file's bytes. Zeros at the end take no memory.
#[derive(Clone, Default)]
pub(super) struct Image {
    bytes: Vec<u8>,
    len: usize,
}

impl Image {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn read(&self, offset: usize, buffer: &mut [u8]) -> io::Result<()> {
        if offset.saturating_add(buffer.len()) > self.len {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let held = self.bytes.get(offset..).unwrap_or_default();
        let (copied, zeros) = buffer.split_at_mut(held.len().min(buffer.len()));
        copied.copy_from_slice(&held[..copied.len()]);
        zeros.fill(0);
        Ok(())
    }

    pub(super) fn to_vec(&self) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        bytes.resize(self.len, 0);
        bytes
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        if self.bytes.len() < end {
            self.bytes.extend_from_slice(&vec![0; end - self.bytes.len()]);
        }
        self.bytes[offset..end].copy_from_slice(bytes);
        self.len = self.len.max(end);
    }

    fn apply(&mut self, change: &Change) {
        match change {
            Change::Write(offset, bytes) => self.write(*offset, bytes),
            Change::Resize(len) => {
                self.bytes.truncate(*len);
                self.len = *len;
            }
        }
    }
}

pub(super) enum Change {
    Write(usize, Vec<u8>),
    Resize(usize),
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) cached: Image,
    durable: Image,
    unsynced: Vec<Change>,
}

impl Contents {
    pub(super) fn change(&mut self, change: Change) {
        self.cached.apply(&change);
        self.unsynced.push(change);
    }

    pub(super) fn sync(&mut self) {
        self.unsynced.drain(..).for_each(|change| self.durable.apply(&change));
    }

    /// Makes some sectors of the unsynced changes durable, and forgets that the rest are not.
    pub(super) fn sync_partly(&mut self, rng: &mut Rng) {
        let percent_kept = [0, 50, 90, 99][rng.usize(..4)];
        let mut is_kept = || rng.u8(..100) < percent_kept;
        for change in mem::take(&mut self.unsynced) {
            match change {
                Change::Write(mut offset, bytes) => {
                    let (first, rest) = bytes.split_at(bytes.len().min(SECTOR - offset % SECTOR));
                    for piece in [first].into_iter().chain(rest.chunks(SECTOR)) {
                        if is_kept() {
                            self.durable.write(offset, piece);
                        }
                        offset += piece.len();
                    }
                }
                resize if is_kept() => self.durable.apply(&resize),
                Change::Resize(_) => {}
            }
        }
    }

    pub(super) fn cut_power(&mut self, rng: &mut Rng) {
        self.sync_partly(rng);
        self.cached.clone_from(&self.durable);
    }
}
