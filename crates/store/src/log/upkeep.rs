//! What happens between rounds of writes: starting new segments and getting rid of old ones.

use fairlane_core::store::{StoreError, Upkeep};

use super::{Log, active::Active, reserve::Purpose};
use crate::{
    Result,
    files::{had_room, segment_name},
    format::frame::FILE_HEADER_LEN,
};

impl Log {
    pub(crate) fn tidy(&mut self) -> Result<Upkeep> {
        let short_of_space = !self.refill_reserve()? || !self.waiting.is_empty();
        self.catalog.retire(|segment| segment.index.live_bytes() == 0);
        if self.should_roll(short_of_space) {
            had_room(self.roll())?;
        }
        let compacted = self.compact(short_of_space)?;
        if !self.catalog.obsolete.is_empty() {
            had_room(self.checkpoint(false))?;
        }
        let written = had_room(self.write_waiting())?;
        let low_on_space = !self.refill_reserve()? || !written;
        self.active.warm()?;
        self.written_since_tidy = 0;
        Ok(Upkeep { more: compacted, low_on_space })
    }

    pub(super) fn refill_reserve(&mut self) -> Result<bool> {
        self.aim_reserve(self.active.end());
        self.reserve.refill()
    }

    pub(super) fn aim_reserve(&mut self, active_len: u64) {
        let sealed: u64 = self.catalog.sealed.iter().map(|segment| segment.summary.end()).sum();
        self.reserve.aim(sealed + active_len, self.checkpoint_len);
    }

    fn should_roll(&self, short_of_space: bool) -> bool {
        let len = self.active.end() - FILE_HEADER_LEN;
        let live = self.catalog.active.index.live_bytes();
        // Every new segment costs a checkpoint, so segments grow when checkpoints do.
        let is_full = len >= self.segment_size.max(8 * self.checkpoint_len);
        is_full || short_of_space && len > 2 * live + self.segment_size / 256
    }

    /// Seals the active segment and starts another.
    fn roll(&mut self) -> Result<()> {
        self.active.sync()?;
        let number = self.take_number();
        let rolled = self.roll_to(number);
        if !matches!(rolled, Err(StoreError::Exhausted(_))) {
            return rolled;
        }
        self.files.remove(&segment_name(number)).and(rolled)
    }

    fn roll_to(&mut self, number: u64) -> Result<()> {
        let items = self.catalog.active_summary();
        self.last_read = None;
        // A segment with nothing left in it needs no summary: this checkpoint drops it.
        let is_needed = !items.as_bytes().is_empty();
        let purpose = if is_needed { Purpose::Compaction } else { Purpose::Checkpoint };
        let (summary, next) = self.reserve.draw(purpose, || {
            let summary = is_needed.then(|| self.active.write_summary(&items)).transpose()?;
            Ok((summary, Active::create(&self.files, number, self.segment_size)?))
        })?;
        let mut checkpoint = self.catalog.checkpoint(FILE_HEADER_LEN);
        checkpoint.sealed.extend(summary.map(|summary| (checkpoint.active, summary)));
        checkpoint.active = number;
        self.commit(&checkpoint.encode())?;
        self.active = next;
        self.catalog.seal(summary.unwrap_or_default(), number);
        self.catalog.retire(|segment| segment.index.live_bytes() == 0);
        self.delete_obsolete()
    }
}
