//! The consuming end of a load: one connection and its consumers.

use anyhow::{Context, Result, ensure};

use super::connection::{Connection, Input, unexpected};
use super::load::{Load, Verdict};
use super::wire::{BODY, END, Frame, HEADER, METHOD};
use crate::ledger::Ledger;

#[derive(Debug)]
pub(super) struct Subscriber {
    pub(super) connection: Connection,
    /// The delivery whose content is awaited. Neither broker interleaves two.
    delivery: Delivery,
    /// How many deliveries each consumer has had. A consumer's tag is its index here.
    pub(super) shares: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Delivery {
    consumer: usize,
    tag: [u8; 8],
    redelivered: bool,
}

impl Subscriber {
    /// Opens the channels, and has a consumer for each of `queues` ready to be sent.
    pub(super) fn new<'a>(
        mut connection: Connection,
        load: &Load,
        queues: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        let channels = 1..=load.channels_per_connection;
        channels.clone().skip(1).try_for_each(|channel| connection.open_channel(channel))?;
        for channel in channels.clone() {
            connection.set_prefetch(channel, load.prefetch, false)?;
            if let Some(limit) = load.channel_prefetch {
                connection.set_prefetch(channel, limit, true)?;
            }
        }
        connection.await_replies()?;
        let mut shares = Vec::new();
        for (queue, channel) in queues.zip(channels.cycle()) {
            connection.consume(channel, queue, &consumer_tag(shares.len()));
            shares.push(0);
        }
        Ok(Self { connection, delivery: Delivery::default(), shares })
    }

    /// Waits until the broker has dealt with all that was sent on every channel.
    pub(super) fn catch_up(&mut self, load: &Load) -> Result<()> {
        (1..=load.channels_per_connection).try_for_each(|channel| self.connection.ping(channel))?;
        self.connection.await_replies().map(drop)
    }

    /// Cancels before it closes: a quorum queue can lose the last acks of a channel that just closes.
    pub(super) fn leave(mut self, load: &Load) -> Result<()> {
        for (index, channel) in
            (0..self.shares.len()).zip((1..=load.channels_per_connection).cycle())
        {
            self.connection.cancel(channel, &consumer_tag(index));
        }
        self.catch_up(load)?;
        self.connection.close()
    }

    /// Reads once, and writes the settlements of all that arrived together.
    pub(super) fn read_and_settle(&mut self, load: &Load, ledger: &mut Ledger) -> Result<Input> {
        let input = self.read(load, ledger, settle)?;
        self.connection.flush()?;
        Ok(input)
    }

    /// Reads once, checks each message, and passes on the settlement that it is due.
    #[inline]
    pub(super) fn read(
        &mut self,
        load: &Load,
        ledger: &mut Ledger,
        mut on_due: impl FnMut(Settlement, &mut Vec<u8>),
    ) -> Result<Input> {
        let Self { connection, delivery, shares } = self;
        connection.read(|frame, output| {
            match frame.kind {
                HEADER => {}
                BODY => {
                    let verdict = check(frame.payload, delivery.redelivered, load, ledger)?;
                    *shares.get_mut(delivery.consumer).context("an unknown consumer tag")? += 1;
                    on_due(
                        Settlement { channel: frame.channel, tag: delivery.tag, verdict },
                        output,
                    );
                }
                _ => *delivery = Delivery::parse(frame).ok_or_else(|| unexpected(frame))?,
            }
            Ok(())
        })
    }
}

fn consumer_tag(index: usize) -> String {
    format!("{index:04}")
}

impl Delivery {
    #[inline]
    fn parse(frame: Frame<'_>) -> Option<Self> {
        let ((60, 60), [len, arguments @ ..]) = frame.method()? else { return None };
        let (consumer, rest) = arguments.split_at_checked(usize::from(*len))?;
        let (&tag, flags) = rest.split_first_chunk()?;
        let consumer = consumer.iter().fold(0, |sum, digit| sum * 10 + usize::from(digit & 15));
        Some(Self { consumer, tag, redelivered: *flags.first()? != 0 })
    }
}

/// Enters a message in the ledger, and gives the verdict that it is due.
#[inline]
fn check(body: &[u8], redelivered: bool, load: &Load, ledger: &mut Ledger) -> Result<Verdict> {
    ensure!(body.len() == load.body_len, "a body arrived with {} bytes", body.len());
    let before = usize::from(ledger.arrive(body)?);
    let requeued = load.verdicts[..before].last() == Some(&Verdict::Requeue);
    ensure!(redelivered || !requeued, "a requeued message is not marked redelivered");
    Ok(load.verdicts[before])
}

/// A verdict on one delivery.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settlement {
    channel: u16,
    tag: [u8; 8],
    verdict: Verdict,
}

/// Appends a `basic.ack` or a `basic.nack`, which differ in two bytes.
#[inline]
pub(super) fn settle(Settlement { channel, tag, verdict }: Settlement, output: &mut Vec<u8>) {
    let (method, flags) = match verdict {
        Verdict::Ack => (80, 0),
        Verdict::Requeue => (120, 2),
        Verdict::Reject => (120, 0),
    };
    let ([high, low], [a, b, c, d, e, f, g, h]) = (channel.to_be_bytes(), tag);
    let frame =
        [METHOD, high, low, 0, 0, 0, 13, 0, 60, 0, method, a, b, c, d, e, f, g, h, flags, END];
    output.extend_from_slice(&frame);
}
