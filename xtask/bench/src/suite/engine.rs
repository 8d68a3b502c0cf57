//! The engine alone: no link, lock or thread.

use std::time::Instant;

use anyhow::{Result, ensure};
use fairlane_core::engine::{Config, Engine, Session};
use fairlane_core::protocol::{Call, Consume, Event, QueueDeclaration, Request, Verdict};
use fairlane_core::{Message, Name, Now, Properties};

use crate::ledger::{Ledger, body_of};
use crate::reading::{Metric, Readings};
use crate::rig::Rig;
use crate::system::CpuClock;

const QUEUE: &str = "jobs";
const BATCH: u16 = 1000;

/// Hands the engine a batch of publishes, takes the deliveries, and hands it their acks.
pub(super) fn publish_deliver_ack(rig: &mut Rig) -> Result<Readings> {
    let (start, clock) = (Instant::now(), CpuClock::own()?);
    let now = || Now::simulated(start.elapsed());
    let mut engine = Engine::new(Config::default(), now());
    let client = engine.connect(Session::default());
    engine.handle(now(), client, set_up());

    let (mut ledger, mut events, mut requests) = (Ledger::new(1), Vec::new(), Vec::new());
    while start.elapsed() < rig.duration / 2 {
        for number in (ledger.published()..).take(BATCH.into()) {
            let message = Message::new("", QUEUE, Properties::NONE, &body_of(number))?;
            requests.push(Request::Publish { channel: 1, mandatory: false, message });
        }
        ledger.publish(BATCH.into());
        while !requests.is_empty() {
            engine.handle(now(), client, requests.drain(..));
            engine.drain_woken().for_each(drop);
            engine.take_events(now(), client, &mut events);
            for event in events.drain(..) {
                requests.extend(ack(event, &mut ledger)?);
            }
        }
    }
    let (elapsed, cpu, missing) = (start.elapsed(), clock.elapsed()?, ledger.outstanding());
    ensure!(missing == 0, "{missing} messages never arrived");
    let messages = ledger.published();
    Ok(Readings::default().and_each(Metric::Time, elapsed, messages).and_each(
        Metric::BrokerCpu,
        cpu,
        messages,
    ))
}

fn set_up() -> [Request; 4] {
    let queue = Name::from_static(QUEUE);
    [
        Call::OpenChannel,
        Call::DeclareQueue(QueueDeclaration { name: queue.clone(), ..Default::default() }),
        Call::Qos { prefetch: BATCH, global: false },
        Call::Consume(Consume { queue, ..Default::default() }),
    ]
    .map(|call| Request::call(1, call))
}

fn ack(event: Event, ledger: &mut Ledger) -> Result<Option<Request>> {
    let Event::Deliver { channel, tag, message, .. } = event else { return Ok(None) };
    ledger.arrive(message.body())?;
    Ok(Some(Request::Settle { channel, tag, multiple: false, verdict: Verdict::Ack }))
}
