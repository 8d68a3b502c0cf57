//! A client and a broker in one process: in memory, over TCP and over TLS.

use std::fs;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use async_channel::Sender;
use fairlane::net::{ListenOptions, tls::TlsAcceptor};
use fairlane::{Broker, Consumer, testing::TestBroker};
use futures::{TryStreamExt, executor::block_on, future::try_join};

use super::engine;
use super::probes::{beside, timed};
use crate::benchmark::{Benchmark, Group, Target};
use crate::generator::Load;
use crate::ledger::{Ledger, body_of};
use crate::reading::{Metric::Time, Readings};
use crate::rig::Rig;

const BATCH: u64 = 1000;

/// Where the publisher and the consumer run.
#[derive(Clone, Copy, Debug)]
enum Threads {
    Shared,
    OneEach,
}

pub(super) fn group() -> Group {
    let memory = |name, title, threads| {
        Benchmark::new(name, move |rig| in_memory(rig, threads))
            .against(move |rig| over_channels(rig, threads))
            .row(title, Time, Target::RatioAtMost(2.0))
    };
    let benchmarks = vec![
        Benchmark::new("engine", engine::publish_deliver_ack).row(
            "the engine alone",
            Time,
            Target::None,
        ),
        memory("memory", "in memory, on a thread each; async-channel", Threads::OneEach),
        memory("memory-shared", "in memory, sharing a thread; async-channel", Threads::Shared),
        Benchmark::new("tls", over_tls).against(over_tcp).row(
            "over TLS; over TCP",
            Time,
            Target::None,
        ),
        Benchmark::new("test-broker", start_test_brokers).row(
            "from a new test broker to its first connection",
            Time,
            Target::AtMost(100e-6),
        ),
    ];
    Group { name: "library", columns: ["Fairlane", "baseline"], benchmarks }
}

fn start_test_brokers(_: &mut Rig) -> Result<Readings> {
    const COUNT: u64 = 1000;
    let start = |_| {
        let broker = TestBroker::new();
        broker.block_on(broker.connect()).map(drop)
    };
    let (elapsed, ()) = timed(|| Ok((0..COUNT).try_for_each(start)?))?;
    Ok(Readings::default().and_each(Time, elapsed, COUNT))
}

fn in_memory(rig: &mut Rig, threads: Threads) -> Result<Readings> {
    let broker = Broker::in_memory();
    through_clients(rig, threads, || broker.connect())
}

fn over_tcp(rig: &mut Rig) -> Result<Readings> {
    let broker = Broker::in_memory();
    let url = format!("amqp://{}", broker.listen("127.0.0.1:0")?);
    through_clients(rig, Threads::OneEach, || fairlane::connect(&url))
}

fn over_tls(rig: &mut Rig) -> Result<Readings> {
    let folder = tempfile::tempdir()?;
    let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    fs::write(&certificate, identity.cert.pem())?;
    fs::write(&key, identity.signing_key.serialize_pem())?;

    let broker = Broker::in_memory();
    let options = ListenOptions::default().tls(TlsAcceptor::new(&certificate, &key, None)?);
    let address = broker.listen_with("127.0.0.1:0", options)?;
    let url = format!("amqps://{address}?cacertfile={}", certificate.display());
    through_clients(rig, Threads::OneEach, || fairlane::connect(&url))
}

/// Publishes with the client's defaults, so every message is confirmed.
fn through_clients(
    rig: &Rig,
    threads: Threads,
    connect: impl Fn() -> fairlane::Connecting,
) -> Result<Readings> {
    let declare = async || connect().await?.queue("jobs").declare().await;
    let (outbound, inbound) = block_on(try_join(declare(), declare()))?;
    let mut consumer = block_on(inbound.consumer().prefetch(Load::PLAIN.prefetch).start())?;
    pump(
        rig.duration / 2,
        threads,
        async |numbers| Ok(outbound.publish_all(numbers.map(body_of)).await?),
        async |ledger| take_and_ack(&mut consumer, ledger).await,
    )
}

pub(super) async fn take_and_ack(consumer: &mut Consumer, ledger: &mut Ledger) -> Result<()> {
    let delivery = consumer.try_next().await?.context("the consumer was cancelled")?;
    ledger.arrive(delivery.body())?;
    delivery.ack().await?;
    Ok(())
}

/// One channel carries the bodies, and a second carries acks back to the publisher.
fn over_channels(rig: &mut Rig, threads: Threads) -> Result<Readings> {
    let (bodies, deliveries) = async_channel::unbounded::<Vec<u8>>();
    let (acks, acked) = async_channel::unbounded();
    let publish = async |numbers: Range<u64>| {
        for number in numbers {
            bodies.send(body_of(number).into()).await?;
        }
        while acked.try_recv().is_ok() {}
        Ok(())
    };
    pump(rig.duration / 2, threads, publish, async |ledger| {
        ledger.arrive(&deliveries.recv().await?)?;
        Ok(acks.send(ledger.outstanding()).await?)
    })
}

/// Publishes batches for a while, no further ahead than the plain load, and consumes one by one.
fn pump(
    duration: Duration,
    threads: Threads,
    publish: impl AsyncFnMut(Range<u64>) -> Result<()> + Send,
    mut consume: impl AsyncFnMut(&mut Ledger) -> Result<()>,
) -> Result<Readings> {
    // Each side has one batch in hand.
    let (announce, announced) = async_channel::bounded((Load::PLAIN.ahead / BATCH - 2) as usize);
    let publisher = move || publish_for(duration, publish, announce);
    let consumer = async move {
        let mut ledger = Ledger::new(1);
        while announced.recv().await.is_ok() {
            ledger.publish(BATCH);
            while ledger.outstanding() > 0 {
                consume(&mut ledger).await?;
            }
        }
        Ok(ledger.published())
    };
    let (elapsed, ((), messages)) = timed(|| match threads {
        Threads::Shared => block_on(try_join(publisher(), consumer)),
        Threads::OneEach => beside(|_| block_on(publisher()), || block_on(consumer)),
    })?;
    Ok(Readings::default().and_each(Time, elapsed, messages))
}

/// Announces each batch once it is published, so that a failure leaves no consumer waiting.
async fn publish_for(
    duration: Duration,
    mut publish: impl AsyncFnMut(Range<u64>) -> Result<()>,
    announce: Sender<()>,
) -> Result<()> {
    let (start, mut first) = (Instant::now(), 0);
    while start.elapsed() < duration && !announce.is_closed() {
        publish(first..first + BATCH).await?;
        first += BATCH;
        // If the consumer has gone, its own error says why.
        let _ = announce.send(()).await;
    }
    Ok(())
}
