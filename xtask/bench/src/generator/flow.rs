//! The event loop that moves a load's messages, on one thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{iter, mem, thread};

use anyhow::{Result, ensure};
use mio::{Events, Poll, Token};

use super::connection::{Connection, Input, PATIENCE};
use super::load::Load;
use super::publisher::Publisher;
use super::subscriber::Subscriber;
use crate::ledger::Ledger;

/// Subscribers are known by their index.
const PUBLISHER: Token = Token(usize::MAX - 1);
/// The publisher waits until it has fallen back by this part of its lead, and so writes in batches.
const TOP_UP_PARTS: u64 = 20;

/// When the publisher stops.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Until<'a> {
    Elapsed(Duration),
    Published(u64),
    Raised(&'a AtomicBool),
}

/// What a flow came to.
#[derive(Debug)]
pub(crate) struct Moved {
    /// From the first publish to the last arrival or confirm.
    pub(crate) elapsed: Duration,
    /// From each publish to its arrival, for a load with one message in flight.
    pub(crate) latencies: Vec<Duration>,
}

#[derive(Debug)]
pub(super) struct Flow<'a> {
    pub(super) load: &'a Load,
    pub(super) publisher: &'a mut Publisher,
    pub(super) subscribers: &'a mut [Subscriber],
    pub(super) ledger: &'a mut Ledger,
}

impl Flow<'_> {
    /// Publishes until told to stop, then waits for every confirm and, if anyone consumes, arrival.
    pub(super) fn run(mut self, until: Until<'_>) -> Result<Moved> {
        let mut poll = Poll::new()?;
        for (token, connection) in self.connections() {
            connection.register(poll.registry(), token)?;
        }
        let moved = self.pump(&mut poll, until)?;
        self.connections().try_for_each(|(_, connection)| connection.block())?;
        Ok(moved)
    }

    fn connections(&self) -> impl Iterator<Item = (Token, &Connection)> {
        let subscribers = self.subscribers.iter().map(|subscriber| &subscriber.connection);
        iter::once((PUBLISHER, &self.publisher.connection)).chain((0..).map(Token).zip(subscribers))
    }

    fn pump(&mut self, poll: &mut Poll, until: Until<'_>) -> Result<Moved> {
        let (mut events, mut ready) = (Events::with_capacity(1024), Vec::new());
        let (start, first) = (Instant::now(), self.ledger.published());
        let (mut in_flight_since, mut latencies) = (None, Vec::new());
        loop {
            let wanted = match until {
                Until::Elapsed(time) if start.elapsed() >= time => 0,
                Until::Raised(flag) if flag.load(Ordering::Relaxed) => 0,
                Until::Published(count) => first + count - self.ledger.published(),
                _ => u64::MAX,
            };
            if wanted == 0 && self.is_finished() {
                return Ok(Moved { elapsed: start.elapsed(), latencies });
            }
            if let count @ 1.. = wanted.min(self.room()) {
                thread::sleep(self.load.pause);
                self.publisher.start_batch(count, self.ledger);
                in_flight_since = (self.load.ahead == 1).then(Instant::now);
            }
            self.publisher.write()?;

            let has_work = !ready.is_empty() || self.is_finished() || wanted.min(self.room()) > 0;
            poll.poll(&mut events, Some(if has_work { Duration::ZERO } else { PATIENCE }))?;
            let (missing, all) = (self.ledger.outstanding(), self.ledger.published());
            ensure!(has_work || !events.is_empty(), "stalled with {missing} of {all} to arrive");
            self.serve(&events, &mut ready)?;
            if self.ledger.outstanding() == 0 {
                latencies.extend(in_flight_since.take().map(|since| since.elapsed()));
            }
        }
    }

    /// Gives one turn to each socket in `events` or `ready`, and leaves there those with more to read.
    fn serve(&mut self, events: &Events, ready: &mut Vec<Token>) -> Result<()> {
        let mut turns = mem::take(ready);
        turns.extend(events.iter().map(|event| event.token()));
        turns.sort_unstable();
        turns.dedup();
        for token in turns {
            let input = match self.subscribers.get_mut(token.0) {
                Some(subscriber) => subscriber.read_and_settle(self.load, self.ledger)?,
                None => self.publisher.read()?,
            };
            if input == Input::Part {
                ready.push(token);
            }
        }
        Ok(())
    }

    /// How many messages may be published now.
    fn room(&self) -> u64 {
        if self.subscribers.is_empty() {
            return self.publisher.room();
        }
        let behind = self.load.ahead.saturating_sub(self.ledger.outstanding());
        if behind < self.load.ahead / TOP_UP_PARTS { 0 } else { behind.min(self.publisher.room()) }
    }

    fn is_finished(&self) -> bool {
        self.publisher.is_idle() && (self.subscribers.is_empty() || self.ledger.outstanding() == 0)
    }
}
