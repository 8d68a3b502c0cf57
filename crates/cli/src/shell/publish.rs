//! `fairlane publish`.

use std::{
    collections::VecDeque,
    ffi::OsString,
    io::{self, BufReader},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use fairlane::{Confirmation, Connecting, Publish, Queue};
use fairlane_transport_tcp::MAX_MESSAGE_SIZE;
use futures::{FutureExt, executor::block_on};

use super::Target;
use crate::lines::Lines;

/// The most messages that wait for their confirms at once.
const WINDOW: usize = 16_384;
const READ_SIZE: usize = 256 << 10;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: Target,
    /// The message. Without it, each line of standard input that is not empty is one
    body: Option<OsString>,
    #[command(flatten)]
    envelope: Envelope,
}

#[derive(clap::Args)]
struct Envelope {
    /// A header for each message; can be repeated
    #[arg(long = "header", value_name = "NAME=VALUE", value_parser = parse_header)]
    headers: Vec<(String, String)>,
    /// The priority, for a queue that has priorities
    #[arg(long, value_name = "NUMBER")]
    priority: Option<u8>,
    /// How long the broker holds each message back, such as 30s (Fairlane only)
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    delay: Option<Duration>,
}

fn parse_header(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

impl Envelope {
    fn around<'a>(&self, queue: &'a Queue, body: &'a [u8]) -> Publish<'a, &'a [u8]> {
        let mut message = queue.publish(body);
        for (name, value) in &self.headers {
            message = message.header(name, value.as_str());
        }
        if let Some(priority) = self.priority {
            message = message.priority(priority);
        }
        if let Some(delay) = self.delay {
            message = message.delay(delay);
        }
        message
    }
}

pub(crate) fn run(Arguments { target, body, envelope }: Arguments) -> Result<()> {
    block_on(async {
        // A script is better told of a lost broker than left waiting for it.
        let options = |it: Connecting| it.name("fairlane publish").no_reconnect();
        let (client, queue) = target.open(options).await?;
        let mut ledger = Ledger::default();
        let outcome = match body {
            Some(body) => {
                let sent = envelope.around(&queue, body.as_encoded_bytes()).await;
                sent.map(|()| ledger.confirmed = 1).context("the message was not confirmed")
            }
            None => publish_lines(&queue, &envelope, &mut ledger).await,
        };
        let plural = if ledger.confirmed == 1 { "" } else { "s" };
        println!("published {} message{plural} to {:?}", ledger.confirmed, target.queue);
        // Every outcome is known by now, so a failure to close changes none.
        let _ = client.close().await;
        outcome
    })
}

/// Stops reading at the first failure, and accounts for all that has been sent by then.
async fn publish_lines(queue: &Queue, envelope: &Envelope, ledger: &mut Ledger) -> Result<()> {
    // Reading blocks this thread only. The connection has its own.
    let input = BufReader::with_capacity(READ_SIZE, io::stdin().lock());
    let mut lines = Lines::new(input, MAX_MESSAGE_SIZE);
    let mut last_read = 0;
    let reading = async {
        while ledger.first_failure.is_none()
            && let Some((number, line)) = lines.next()?
        {
            last_read = number;
            ledger.expect(number, envelope.around(queue, line).pipelined().await).await;
        }
        Ok(())
    };
    let reading = reading.await;
    ledger.wait_until_at_most(0).await;
    let Some((line, cause)) = &ledger.first_failure else { return reading };
    bail!(
        "{} of the messages up to line {last_read} went unconfirmed, and no later line was sent; \
         the first is line {line}: {cause}",
        ledger.failed
    )
}

/// What has become of the lines.
#[derive(Default)]
struct Ledger {
    awaited: VecDeque<(u64, Confirmation)>,
    confirmed: u64,
    failed: u64,
    first_failure: Option<(u64, fairlane::Error)>,
}

impl Ledger {
    async fn expect(&mut self, line: u64, sent: fairlane::Result<Confirmation>) {
        match sent {
            Ok(confirmation) => self.awaited.push_back((line, confirmation)),
            Err(error) => self.record(line, Err(error)),
        }
        self.wait_until_at_most(WINDOW).await;
    }

    /// Records the outcomes that have come, and waits for more while over `limit` are awaited.
    async fn wait_until_at_most(&mut self, limit: usize) {
        while let Some((line, mut confirmation)) = self.awaited.pop_front() {
            let must_wait = self.awaited.len() >= limit;
            let outcome = &mut confirmation;
            match if must_wait { Some(outcome.await) } else { outcome.now_or_never() } {
                Some(outcome) => self.record(line, outcome),
                None => return self.awaited.push_front((line, confirmation)),
            }
        }
    }

    fn record(&mut self, line: u64, outcome: fairlane::Result<()>) {
        let Err(error) = outcome else { return self.confirmed += 1 };
        self.failed += 1;
        if self.first_failure.as_ref().is_none_or(|(first, _)| line < *first) {
            self.first_failure = Some((line, error));
        }
    }
}
