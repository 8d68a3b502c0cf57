//! The channel numbers of one connection.

use fairlane_core::protocol::ChannelNumber;

use super::channel::ChannelId;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
enum Use {
    Free,
    Open(ChannelId),
    /// The client has closed it, and the broker has yet to agree.
    Closing,
}

#[derive(Default)]
pub(super) struct Numbers {
    /// From number 1.
    uses: Vec<Use>,
    free: Vec<ChannelNumber>,
    max: u16,
}

impl Numbers {
    pub(super) fn up_to(max: u16) -> Self {
        Self { max, ..Self::default() }
    }

    pub(super) fn assign(&mut self, channel: ChannelId) -> Result<ChannelNumber> {
        if self.free.is_empty() && self.uses.len() < self.max.into() {
            self.uses.push(Use::Free);
            self.free.push(self.uses.len() as ChannelNumber);
        }
        let number = self.free.pop().ok_or(Error::TooManyChannels(self.max))?;
        self.uses[index(number)] = Use::Open(channel);
        Ok(number)
    }

    pub(super) fn channel(&self, number: ChannelNumber) -> Option<ChannelId> {
        if let Use::Open(channel) = self.uses.get(index(number))? { Some(*channel) } else { None }
    }

    pub(super) fn begin_closing(&mut self, number: ChannelNumber) {
        self.uses[index(number)] = Use::Closing;
    }

    pub(super) fn release(&mut self, number: ChannelNumber) {
        if let Some(used @ (Use::Open(_) | Use::Closing)) = self.uses.get_mut(index(number)) {
            *used = Use::Free;
            self.free.push(number);
        }
    }
}

fn index(number: ChannelNumber) -> usize {
    usize::from(number).wrapping_sub(1)
}
