//! The checkpoint: which segments make up a journal, and what has become of their items.

use std::{borrow::Cow, collections::BTreeMap};

use fairlane_core::{encoding::Reader, store::History};

use super::{Decoded, frame::Place, head, varint};

#[derive(Clone, Debug, Default)]
pub(crate) struct Checkpoint<'a> {
    /// Whether the journal was closed, so that its histories are complete.
    pub(crate) closed: bool,
    pub(crate) highest_id: u64,
    /// Messages up to this id lived through a crash.
    pub(crate) redelivered_up_to: u64,
    /// The number of the segment that is being written.
    pub(crate) active: u64,
    /// How much of that segment is synced, and accounted for here.
    pub(crate) active_len: u64,
    /// The number and summary of every other segment, in order of their ids.
    pub(crate) sealed: Vec<(u64, Place)>,
    /// Runs of removed items that are still in a segment.
    pub(crate) removed: Vec<u8>,
    pub(crate) histories: Cow<'a, BTreeMap<u64, History>>,
}

impl Checkpoint<'_> {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = vec![self.closed.into()];
        let Self { highest_id, redelivered_up_to, active, active_len, ref sealed, .. } = *self;
        let fixed = [highest_id, redelivered_up_to, active, active_len, sealed.len() as u64];
        let sealed = sealed.iter().flat_map(|(number, at)| [*number, at.offset, at.len.into()]);
        fixed.into_iter().chain(sealed).for_each(|value| varint::put(&mut out, value));
        varint::put_bytes(&mut out, &self.removed);
        self.histories.iter().for_each(|(id, history)| head::put_update(&mut out, *id, history));
        out
    }

    pub(crate) fn decode(bytes: &[u8]) -> Decoded<Self> {
        let reader = &mut Reader::new(bytes);
        // Ids and file numbers leave room for the next one.
        let counter = |reader: &mut Reader<'_>| varint::get::<i64>(reader).map(|n| n as u64);
        let mut checkpoint = Self {
            closed: reader.u8()? != 0,
            highest_id: counter(reader)?,
            redelivered_up_to: counter(reader)?,
            active: counter(reader)?,
            active_len: counter(reader)?,
            ..Self::default()
        };
        for _ in 0..counter(reader)? {
            let (number, offset) = (counter(reader)?, counter(reader)?);
            checkpoint.sealed.push((number, Place { offset, len: varint::get(reader)? }));
        }
        checkpoint.removed = varint::get_bytes(reader)?.to_vec();
        head::for_each_run(&checkpoint.removed, drop)?;
        let more = |reader: &Reader<'_>| !reader.rest().is_empty();
        let updates = std::iter::from_fn(|| more(reader).then(|| head::update(reader)));
        checkpoint.histories = Cow::Owned(updates.collect::<Decoded<_>>()?);
        Ok(checkpoint)
    }
}
