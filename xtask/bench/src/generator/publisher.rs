//! The publishing end of a load.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::ops::Range;

use anyhow::{Context, Result};

use super::connection::{Connection, Input, unexpected};
use super::load::Load;
use super::template::Template;
use crate::ledger::Ledger;

/// About how much is written at a time.
const BATCH_LEN: usize = 256 << 10;

#[derive(Debug)]
pub(super) struct Publisher {
    pub(super) connection: Connection,
    template: Template,
    batch: Vec<u8>,
    unwritten: Range<usize>,
    confirms: Option<Confirms>,
}

impl Publisher {
    pub(super) fn connect(address: SocketAddr, load: &Load) -> Result<Self> {
        let mut connection = Connection::open(address)?;
        if load.confirms.is_some() {
            connection.select_confirms()?;
            connection.await_replies()?;
        }
        let template = Template::new(load);
        let batch = template.bytes.repeat(BATCH_LEN.div_ceil(template.bytes.len()));
        let confirms = load.confirms.map(|window| Confirms { window, ..Confirms::default() });
        Ok(Self { connection, template, batch, unwritten: 0..0, confirms })
    }

    /// How many messages the next batch may have.
    pub(super) fn room(&self) -> u64 {
        let fits = (self.batch.len() / self.template.bytes.len()) as u64;
        match &self.confirms {
            _ if !self.unwritten.is_empty() => 0,
            Some(confirms) => fits.min(confirms.window - confirms.outstanding()),
            None => fits,
        }
    }

    /// Makes the ledger's next `count` messages the batch. There must be room for them.
    pub(super) fn start_batch(&mut self, count: u64, ledger: &mut Ledger) {
        self.unwritten = 0..count as usize * self.template.bytes.len();
        self.template.stamp(&mut self.batch[self.unwritten.clone()], ledger.published());
        ledger.publish(count);
        if let Some(confirms) = &mut self.confirms {
            confirms.sent += count;
        }
    }

    pub(super) fn write(&mut self) -> Result<()> {
        if !self.unwritten.is_empty() {
            self.unwritten.start += self.connection.write(&self.batch[self.unwritten.clone()])?;
        }
        Ok(())
    }

    pub(super) fn read(&mut self) -> Result<Input> {
        self.connection.read(|frame, _| match (frame.method(), &mut self.confirms) {
            (Some(((60, 80), arguments)), Some(confirms)) => {
                let (sequence, flags) = arguments.split_first_chunk().context("a short ack")?;
                confirms.accept(u64::from_be_bytes(*sequence), flags == [1]);
                Ok(())
            }
            _ => Err(unexpected(frame)),
        })
    }

    /// Whether every message has been written and, if it is to be, confirmed.
    pub(super) fn is_idle(&self) -> bool {
        self.unwritten.is_empty() && self.confirms.as_ref().is_none_or(|c| c.outstanding() == 0)
    }
}

/// Which publishes have been confirmed. A broker may confirm them in any order.
#[derive(Debug, Default)]
struct Confirms {
    window: u64,
    sent: u64,
    /// All up to this one are confirmed.
    floor: u64,
    above_floor: BTreeSet<u64>,
}

impl Confirms {
    fn accept(&mut self, sequence: u64, multiple: bool) {
        if multiple || sequence == self.floor + 1 {
            self.floor = self.floor.max(sequence);
        } else {
            self.above_floor.insert(sequence);
        }
        while let Some(&next) = self.above_floor.first().filter(|&&next| next <= self.floor + 1) {
            self.above_floor.pop_first();
            self.floor = self.floor.max(next);
        }
    }

    fn outstanding(&self) -> u64 {
        self.sent - self.floor - self.above_floor.len() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confirms_out_of_order_count_once() {
        let mut confirms = Confirms { sent: 6, ..Confirms::default() };
        let steps = [(2, false, 5), (5, false, 4), (3, true, 2), (4, false, 1), (6, true, 0)];
        for (sequence, multiple, outstanding) in steps {
            confirms.accept(sequence, multiple);
            assert_eq!(confirms.outstanding(), outstanding);
        }
    }
}
