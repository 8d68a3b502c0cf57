//! The check that every message arrives exactly as often as it should.

use anyhow::{Context, Result, ensure};

/// The shortest body that a message can have: its number, twice.
pub(crate) fn body_of(number: u64) -> [u8; 16] {
    (u128::from(number) << 64 | u128::from(number)).to_be_bytes()
}

/// Counts the arrivals of messages that are numbered from 0. A body starts and ends with its number.
#[derive(Debug)]
pub(crate) struct Ledger {
    arrivals: Vec<u8>,
    expected: u8,
    complete: u64,
}

impl Ledger {
    /// A ledger in which each message is to arrive `expected` times.
    pub(crate) fn new(expected: u8) -> Self {
        Self { arrivals: Vec::new(), expected, complete: 0 }
    }

    /// Records that the next `count` messages have been published.
    pub(crate) fn publish(&mut self, count: u64) {
        self.arrivals.resize(self.arrivals.len() + count as usize, 0);
    }

    /// Records an arrival, and tells how often that message had arrived before.
    #[inline]
    pub(crate) fn arrive(&mut self, body: &[u8]) -> Result<u8> {
        let number = body.first_chunk().filter(|&first| Some(first) == body.last_chunk());
        let number = u64::from_be_bytes(*number.context("a body is damaged")?);
        let arrivals = self.arrivals.get_mut(number as usize);
        let arrivals = arrivals.with_context(|| format!("message {number} was never published"))?;
        let before = *arrivals;
        ensure!(before < self.expected, "message {number} arrived once too often");
        *arrivals += 1;
        self.complete += u64::from(*arrivals == self.expected);
        Ok(before)
    }

    pub(crate) fn published(&self) -> u64 {
        self.arrivals.len() as u64
    }

    /// How many published messages are still to arrive.
    pub(crate) fn outstanding(&self) -> u64 {
        self.published() - self.complete
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duplicate_does_not_make_up_for_a_loss() {
        let mut ledger = Ledger::new(1);
        ledger.publish(2);
        assert_eq!(ledger.arrive(&body_of(1)).unwrap(), 0);
        assert!(ledger.arrive(&body_of(1)).is_err());
        assert!(ledger.arrive(&body_of(2)).is_err());
        assert_eq!(ledger.outstanding(), 1);
    }

    #[test]
    fn a_requeued_message_is_outstanding_until_it_returns() {
        let mut ledger = Ledger::new(2);
        ledger.publish(1);
        assert_eq!((ledger.arrive(&body_of(0)).unwrap(), ledger.outstanding()), (0, 1));
        assert_eq!((ledger.arrive(&body_of(0)).unwrap(), ledger.outstanding()), (1, 0));
    }
}
