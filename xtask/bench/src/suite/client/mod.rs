//! A client's own costs, with the generator at the other end of the queue.

#[cfg(feature = "amqprs")]
mod amqprs;

use std::time::Duration;

use anyhow::{Result, ensure};
use fairlane::{Job, Queue};
use futures::{channel::oneshot, executor::block_on, future::ready};
use xtask::servers::Server;

use super::library::take_and_ack;
use super::probes::timed;
use crate::benchmark::{Benchmark, Group, Target};
use crate::generator::{Load, Run};
use crate::ledger::{Ledger, body_of};
use crate::reading::Metric::{OwnCpu, Rate};
use crate::reading::Readings;
use crate::rig::Rig;
use crate::system::CpuClock;

/// How many messages a run has for each second that it should take.
const ON_RABBITMQ: f64 = 60_000.0;
const ON_FAIRLANE: f64 = 500_000.0;

/// A client library, connected to the plain load's queue.
trait Client: Sized {
    fn connect(server: &Server, queue: &str) -> Result<Self>;

    /// Publishes transient messages without waiting for confirms, then waits for a round trip.
    fn publish(&self, count: u64) -> Result<()>;

    /// Consumes, and acks one by one, until nothing is outstanding.
    fn consume(&self, ledger: &mut Ledger) -> Result<()>;

    fn close(self) -> Result<()>;
}

pub(super) fn group() -> Group {
    let third = Target::RatioAtMost(1.0 / 3.0);
    let publish = Benchmark::new("client-publish", publish::<Fairlane>);
    let consume = Benchmark::new("client-consume", consume::<Fairlane>);
    #[cfg(feature = "amqprs")]
    let (publish, consume) = (
        publish.against(self::publish::<amqprs::Amqprs>),
        consume.against(self::consume::<amqprs::Amqprs>),
    );
    let benchmarks = vec![
        publish.on_rabbitmq().row("CPU to publish to RabbitMQ; amqprs", OwnCpu, third),
        consume.on_rabbitmq().row("CPU to consume and ack from RabbitMQ; amqprs", OwnCpu, third),
        Benchmark::pair("worker", from_fairlane, [Fairlane::work, Fairlane::consume]).row(
            "a `Worker` on `fairlane serve`; a `Consumer`",
            Rate,
            Target::None,
        ),
    ];
    Group { name: "client", columns: ["Fairlane", "baseline"], benchmarks }
}

fn publish<C: Client>(rig: &mut Rig) -> Result<Readings> {
    let (count, server) = (count(rig.duration, ON_RABBITMQ), rig.rabbitmq()?);
    let mut run = Run::prepare(server.address(), Load::PLAIN)?;
    let client = C::connect(server, &Load::PLAIN.queue(0))?;
    let readings = measure(count, || client.publish(count))?;
    client.close()?;
    run.ledger().publish(count);
    run.drain()?;
    run.finish().map(|()| readings)
}

fn consume<C: Client>(rig: &mut Rig) -> Result<Readings> {
    let count = count(rig.duration, ON_RABBITMQ);
    drain(rig.rabbitmq()?, count, C::consume)
}

type Drain<C> = fn(&C, &mut Ledger) -> Result<()>;

fn from_fairlane(rig: &mut Rig, how: Drain<Fairlane>) -> Result<Readings> {
    drain(&*rig.fairlane()?, count(rig.duration, ON_FAIRLANE), how)
}

fn drain<C: Client>(server: &Server, count: u64, how: Drain<C>) -> Result<Readings> {
    let mut run = Run::prepare(server.address(), Load::PLAIN)?;
    run.fill(count)?;
    let client = C::connect(server, &Load::PLAIN.queue(0))?;
    let readings = measure(count, || how(&client, run.ledger()))?;
    client.close()?;
    run.finish().map(|()| readings)
}

fn count(duration: Duration, per_second: f64) -> u64 {
    (duration.as_secs_f64() * per_second).ceil() as u64
}

fn measure(count: u64, work: impl FnOnce() -> Result<()>) -> Result<Readings> {
    let clock = CpuClock::own()?;
    let (elapsed, ()) = timed(work)?;
    Ok(Readings::rate(count, elapsed).and_each(OwnCpu, clock.elapsed()?, count))
}

/// Fairlane's client on the default runtime.
struct Fairlane {
    client: fairlane::Client,
    queue: Queue,
}

impl Client for Fairlane {
    fn connect(server: &Server, queue: &str) -> Result<Self> {
        let client = block_on(fairlane::connect(server.url()))?;
        Ok(Self { queue: block_on(client.queue(queue).existing())?, client })
    }

    fn publish(&self, count: u64) -> Result<()> {
        block_on(async {
            for number in 0..count - 1 {
                self.queue.publish(body_of(number)).transient().unconfirmed().await?;
            }
            Ok(self.queue.publish(body_of(count - 1)).transient().await?)
        })
    }

    fn consume(&self, ledger: &mut Ledger) -> Result<()> {
        block_on(async {
            let mut consumer = self.queue.consumer().prefetch(Load::PLAIN.prefetch).start().await?;
            while ledger.outstanding() > 0 {
                take_and_ack(&mut consumer, ledger).await?;
            }
            Ok(())
        })
    }

    fn close(self) -> Result<()> {
        Ok(block_on(self.client.close())?)
    }
}

impl Fairlane {
    /// Drains the queue with a worker whose handler is ready at once.
    fn work(&self, ledger: &mut Ledger) -> Result<()> {
        let (stop, stopped) = oneshot::channel::<()>();
        let (mut stop, mut faults) = (Some(stop), 0);
        block_on(self.queue.worker().until(stopped).run_raw(|job: Job| {
            faults += u64::from(ledger.arrive(job.body()).is_err());
            stop.take_if(|_| ledger.outstanding() == 0);
            ready(anyhow::Ok(()))
        }))?;
        ensure!(faults == 0, "{faults} jobs were damaged or ran twice");
        Ok(())
    }
}
