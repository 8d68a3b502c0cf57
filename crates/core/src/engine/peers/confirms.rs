//! A channel's publisher confirms: in order, and as few as will do.

use std::collections::VecDeque;

use crate::{
    engine::services::journal::Commit,
    protocol::{ChannelNumber, Event},
};

/// Consecutive publishes with one outcome, which is safe to tell once `commit` is synced.
struct Run {
    last: u64,
    accepted: bool,
    commit: Commit,
}

#[derive(Default)]
pub(crate) struct Confirms {
    published: u64,
    confirmed: u64,
    pending: VecDeque<Run>,
}

impl Confirms {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Notes the outcome of the next publish.
    #[inline]
    pub(crate) fn push(&mut self, accepted: bool, commit: Commit) {
        self.published += 1;
        match self.pending.back_mut() {
            Some(run) if run.accepted == accepted && commit <= run.commit => run.last += 1,
            _ => self.pending.push_back(Run { last: self.published, accepted, commit }),
        }
    }

    /// The next confirm that is safe to send.
    pub(crate) fn pop(&mut self, channel: ChannelNumber, synced: Commit) -> Option<Event> {
        let accepted = self.pending.front()?.accepted;
        let is_ready = |run: &&Run| run.accepted == accepted && run.commit <= synced;
        let ready = self.pending.iter().take_while(is_ready).count();
        let sequence = self.pending.drain(..ready).next_back()?.last;
        let multiple = sequence > std::mem::replace(&mut self.confirmed, sequence) + 1;
        Some(Event::Confirm { channel, sequence, multiple, accepted })
    }
}
