//! One load on one broker, from its declarations to the last check.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::connection::{Connection, Input};
use super::flow::{Flow, Moved, Until};
use super::load::{Load, Route};
use super::publisher::Publisher;
use super::subscriber::{Settlement, Subscriber, settle};
use super::template::TASK;
use super::wire::Value;
use crate::ledger::Ledger;

/// How many connections shake hands at a time: fewer than a listener's usual backlog.
const HANDSHAKES: usize = 100;
/// A consumer is starved if it gets less than this part of an even share.
const STARVED_BELOW: f64 = 0.1;

/// A load whose queues exist and whose publisher is connected.
#[derive(Debug)]
pub(crate) struct Run {
    load: Load,
    address: SocketAddr,
    publisher: Publisher,
    subscribers: Vec<Subscriber>,
    ledger: Ledger,
}

/// Deliveries that the first subscriber has received and not settled.
#[derive(Debug)]
pub(crate) struct Held(Vec<Settlement>);

impl Run {
    pub(crate) fn prepare(address: SocketAddr, load: Load) -> Result<Self> {
        let mut publisher = Publisher::connect(address, &load)?;
        declare(&mut publisher.connection, &load)?;
        let ledger = Ledger::new(load.verdicts.len() as u8);
        Ok(Self { load, address, publisher, subscribers: Vec::new(), ledger })
    }

    /// Carries on with a broker that has been restarted.
    pub(crate) fn reconnect(&mut self, address: SocketAddr) -> Result<()> {
        self.address = address;
        self.publisher = Publisher::connect(address, &self.load)?;
        Ok(())
    }

    /// Starts the consumers. If messages are waiting, they start with the next flow.
    pub(crate) fn subscribe(&mut self) -> Result<()> {
        let (load, queues) = (&self.load, self.load.all_queues());
        while self.subscribers.len() < load.connections {
            let count = HANDSHAKES.min(load.connections - self.subscribers.len());
            for connection in Connection::open_together(self.address, count)? {
                let own = (self.subscribers.len()..load.consumers).step_by(load.connections);
                let own = own.map(|consumer| queues[consumer % queues.len()].as_str());
                let mut subscriber = Subscriber::new(connection, load, own)?;
                if self.ledger.outstanding() == 0 {
                    subscriber.catch_up(load)?;
                }
                self.subscribers.push(subscriber);
            }
        }
        Ok(())
    }

    /// Publishes, and consumes if there are consumers, until all has arrived where it can.
    pub(crate) fn flow(&mut self, until: Until<'_>) -> Result<Moved> {
        let Self { load, publisher, subscribers, ledger, .. } = self;
        Flow { load, publisher, subscribers, ledger }.run(until)
    }

    /// Queues `count` messages while nobody consumes.
    pub(crate) fn fill(&mut self, count: u64) -> Result<Duration> {
        let start = Instant::now();
        self.flow(Until::Published(count))?;
        self.count_ready(0)?;
        Ok(start.elapsed())
    }

    /// Consumes all that is queued, and leaves again.
    pub(crate) fn drain(&mut self) -> Result<Duration> {
        self.subscribe()?;
        let elapsed = self.flow(Until::Published(0))?.elapsed;
        self.unsubscribe()?;
        Ok(elapsed)
    }

    /// Subscribes, and takes all that is queued without settling it.
    pub(crate) fn hold(&mut self) -> Result<Held> {
        self.subscribe()?;
        let (subscriber, mut held) = (&mut self.subscribers[0], Vec::new());
        subscriber.connection.flush()?;
        let count = self.ledger.outstanding() as usize;
        while held.len() < count {
            let input = subscriber.read(&self.load, &mut self.ledger, |due, _| held.push(due))?;
            ensure!(input != Input::Nothing, "only {} of {count} messages arrived", held.len());
        }
        Ok(Held(held))
    }

    /// Settles in random order, and tells how long the broker took over it.
    pub(crate) fn settle_shuffled(&mut self, Held(mut held): Held) -> Result<Duration> {
        fastrand::Rng::with_seed(1).shuffle(&mut held);
        self.settle(Held(held))
    }

    /// Settles in the order of arrival, and tells how long the broker took over it.
    pub(crate) fn settle(&mut self, Held(held): Held) -> Result<Duration> {
        let subscriber = &mut self.subscribers[0];
        held.into_iter().for_each(|due| settle(due, &mut subscriber.connection.output));
        let start = Instant::now();
        subscriber.catch_up(&self.load)?;
        Ok(start.elapsed())
    }

    /// Drops the consumers' connections without a word.
    pub(crate) fn abandon(&mut self) {
        self.subscribers.clear();
    }

    /// Closes the consumers' connections, and checks that none of them was starved.
    pub(crate) fn unsubscribe(&mut self) -> Result<()> {
        let shares: Vec<u64> = self.subscribers.iter().flat_map(|s| &s.shares).copied().collect();
        check_shares(&shares)?;
        self.subscribers.drain(..).try_for_each(|subscriber| subscriber.leave(&self.load))
    }

    pub(crate) fn count_ready(&mut self, queue: usize) -> Result<u64> {
        self.publisher.connection.count_ready(&self.load.queue(queue))
    }

    /// Purges the first queue, and tells how many messages it held.
    pub(crate) fn purge(&mut self) -> Result<u64> {
        self.publisher.connection.purge_queue(&self.load.queue(0))
    }

    /// Deletes the first queue, and tells how many messages it held.
    pub(crate) fn delete(&mut self) -> Result<u64> {
        self.publisher.connection.delete_queue(&self.load.queue(0))
    }

    pub(crate) fn published(&self) -> u64 {
        self.ledger.published()
    }

    /// For another client that publishes or consumes in the generator's place.
    pub(crate) fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    /// Checks that every message has arrived and that none is left, and deletes the queues.
    pub(crate) fn finish(mut self) -> Result<()> {
        self.unsubscribe()?;
        let missing = self.ledger.outstanding();
        ensure!(missing == 0, "{missing} messages never arrived");
        let mut connection = self.publisher.connection;
        for queue in self.load.all_queues() {
            let left = connection.delete_queue(&queue)?;
            ensure!(left == 0, "{queue} still held messages after all had been settled");
        }
        connection.close()
    }
}

/// Connections that have logged in and do nothing.
#[derive(Debug)]
pub(crate) struct Idle {
    _connections: Vec<Connection>,
}

impl Idle {
    /// Logs `count` connections in at the same time, each with one channel.
    pub(crate) fn connect(address: SocketAddr, count: usize) -> Result<Self> {
        Ok(Self { _connections: Connection::open_together(address, count)? })
    }
}

fn declare(connection: &mut Connection, load: &Load) -> Result<()> {
    let (dead_letters, mut arguments) = (load.dead_letter_queue(), load.arguments.to_vec());
    if let Some(name) = &dead_letters {
        connection.declare_queue(name, load.persistent, &[])?;
        arguments.push(("x-dead-letter-exchange", Value::Text("")));
        arguments.push(("x-dead-letter-routing-key", Value::Text(name)));
    }
    let (route, exchange) = (load.route, load.route.exchange());
    for queue in (0..load.queues).map(|index| load.queue(index)) {
        connection.declare_queue(&queue, load.persistent, &arguments)?;
        match route {
            Route::Default => {}
            Route::Headers => connection.bind(&queue, exchange, "", &[TASK])?,
            _ => connection.bind(&queue, exchange, &route.binding_key(&queue), &[])?,
        }
    }
    for index in 0..load.idle_bindings {
        let key = route.binding_key(&format!("other{index}"));
        connection.bind(&load.queue(0), exchange, &key, &[])?;
    }
    connection.await_replies().map(drop).context("cannot declare the queues")
}

fn check_shares(shares: &[u64]) -> Result<()> {
    let Some(&least) = shares.iter().min() else { return Ok(()) };
    let even = shares.iter().sum::<u64>() / shares.len() as u64;
    let enough = (even as f64 * STARVED_BELOW) as u64;
    ensure!(least >= enough, "a consumer was starved: it got {least}, and the average {even}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_uneven_share_passes_and_a_starved_one_fails() {
        assert!(check_shares(&[1500, 1200, 300]).is_ok());
        assert!(check_shares(&[1500, 1410, 90]).is_err());
    }
}
