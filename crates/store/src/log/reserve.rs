//! Disk space that is set aside, because freeing space takes some.

use fairlane_core::store::StoreError;

use crate::{
    Result,
    files::{Files, NamedFile, had_room},
};

const NAME: &str = "reserve";

/// What space is wanted for. Each purpose leaves enough for the ones after it.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Group,
    Compaction,
    Checkpoint,
}

pub(super) struct Reserve {
    file: NamedFile,
    len: u64,
    target: u64,
    segment_size: u64,
}

impl Reserve {
    /// Starts empty, which frees what an earlier run had set aside.
    pub(super) fn create(files: &Files, segment_size: u64) -> Result<Self> {
        let mut reserve = Self { file: files.create(NAME, 0)?, len: 0, target: 0, segment_size };
        reserve.aim(0, 0);
        Ok(reserve)
    }

    /// Sizes the reserve for a journal. It grows with the journal, so it fits a disk of any size.
    pub(super) fn aim(&mut self, journal_len: u64, checkpoint_len: u64) {
        let step = self.segment_size / 16;
        let wanted = (journal_len / 4).min(4 * self.segment_size) + 16 * checkpoint_len;
        self.target = (wanted + step).next_multiple_of(step);
    }

    /// Tries to bring the reserve to its size, and says whether it did.
    pub(super) fn refill(&mut self) -> Result<bool> {
        had_room(self.resize(self.target))
    }

    fn resize(&mut self, len: u64) -> Result<()> {
        match len.cmp(&self.len) {
            std::cmp::Ordering::Less => self.file.truncate(len)?,
            std::cmp::Ordering::Equal => {}
            std::cmp::Ordering::Greater => self.file.allocate(self.len, len)?,
        }
        self.len = len;
        Ok(())
    }

    /// Runs `attempt`, and if the disk is full, again with what `purpose` may take of the reserve.
    pub(super) fn draw<T>(
        &mut self,
        purpose: Purpose,
        mut attempt: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let untouchable = match purpose {
            Purpose::Group => self.target / 2,
            Purpose::Compaction => self.target / 8,
            Purpose::Checkpoint => 0,
        };
        self.resize(self.len.max(untouchable))?;
        match attempt() {
            Err(StoreError::Exhausted(_)) if self.len > untouchable => {
                self.resize(untouchable)?;
                attempt()
            }
            outcome => outcome,
        }
    }
}
