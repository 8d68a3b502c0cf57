//! One AMQP connection: buffers around a socket, and the calls that set a load up.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::AsRawFd;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use mio::{Interest, Registry, Token, unix::SourceFd};

use super::wire::{Frame, FrameWriter, MethodId, Value};

/// How long a broker may say nothing before a run counts as failed.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// Read buffers start small, since there may be thousands, and double whenever a read fills them.
const FIRST_BUFFER_LEN: usize = 1 << 10;
const LAST_BUFFER_LEN: usize = 1 << 19;
/// The most calls in flight: few enough that neither end blocks on a write.
const PIPELINE_DEPTH: usize = 1000;

const CONNECTION_CLOSE: MethodId = (10, 50);
const CHANNEL_CLOSE: MethodId = (20, 40);

/// A logged-in connection whose channel 1 is open.
#[derive(Debug)]
pub(super) struct Connection {
    socket: TcpStream,
    input: Vec<u8>,
    filled: usize,
    pub(super) output: Vec<u8>,
    unanswered: usize,
}

impl Connection {
    pub(super) fn open(address: SocketAddr) -> Result<Self> {
        Ok(Self::open_together(address, 1)?.remove(0))
    }

    /// Takes `count` connections through each step of the handshake at the same time.
    pub(super) fn open_together(address: SocketAddr, count: usize) -> Result<Vec<Self>> {
        let mut all = (0..count).map(|_| Self::dial(address)).collect::<Result<Vec<_>>>()?;
        for step in [Self::log_in, Self::enter_host, |this: &mut Self| this.open_channel(1)] {
            for connection in &mut all {
                connection.await_replies()?;
                step(connection)?;
                connection.flush()?;
            }
        }
        all.iter_mut().try_for_each(|connection| connection.await_replies().map(drop))?;
        Ok(all)
    }

    fn dial(address: SocketAddr) -> Result<Self> {
        let mut socket = TcpStream::connect(address).context("cannot connect")?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        socket.write_all(b"AMQP\0\0\x09\x01")?;
        let input = vec![0; FIRST_BUFFER_LEN];
        Ok(Self { socket, input, filled: 0, output: Vec::new(), unanswered: 1 })
    }

    fn log_in(&mut self) -> Result<()> {
        let mut start_ok = self.call(0, (10, 11))?;
        start_ok.table(&[]).short_text("PLAIN").long_text("\0guest\0guest").short_text("en_US");
        Ok(())
    }

    /// Agrees to RabbitMQ's default sizes, without heartbeats.
    fn enter_host(&mut self) -> Result<()> {
        FrameWriter::method(&mut self.output, 0, (10, 31)).short(2047).long(131_072).short(0);
        self.call(0, (10, 40))?.short_text("/").short_text("").octet(0);
        Ok(())
    }

    pub(super) fn open_channel(&mut self, channel: u16) -> Result<()> {
        self.call(channel, (20, 10))?.short_text("");
        Ok(())
    }

    pub(super) fn select_confirms(&mut self) -> Result<()> {
        self.call(1, (85, 10))?.octet(0);
        Ok(())
    }

    pub(super) fn declare_queue(
        &mut self,
        name: &str,
        durable: bool,
        arguments: &[(&str, Value<'_>)],
    ) -> Result<()> {
        let flags = u8::from(durable) << 1;
        self.call(1, (50, 10))?.short(0).short_text(name).octet(flags).table(arguments);
        Ok(())
    }

    pub(super) fn bind(
        &mut self,
        queue: &str,
        exchange: &str,
        key: &str,
        arguments: &[(&str, Value<'_>)],
    ) -> Result<()> {
        let mut bind = self.call(1, (50, 20))?;
        bind.short(0).short_text(queue).short_text(exchange).short_text(key);
        bind.octet(0).table(arguments);
        Ok(())
    }

    pub(super) fn purge_queue(&mut self, name: &str) -> Result<u64> {
        self.empty_queue((50, 30), name)
    }

    pub(super) fn delete_queue(&mut self, name: &str) -> Result<u64> {
        self.empty_queue((50, 40), name)
    }

    /// Calls a method that answers with the number of messages that it removed.
    fn empty_queue(&mut self, method: (u16, u16), name: &str) -> Result<u64> {
        self.call(1, method)?.short(0).short_text(name).octet(0);
        let reply = self.await_replies()?;
        Ok(u32::from_be_bytes(*reply.last_chunk().context("a reply without a count")?).into())
    }

    /// How many messages are ready, once all that was sent on channel 1 has been dealt with.
    pub(super) fn count_ready(&mut self, queue: &str) -> Result<u64> {
        const PASSIVE: u8 = 1;
        self.call(1, (50, 10))?.short(0).short_text(queue).octet(PASSIVE).table(&[]);
        let reply = self.await_replies()?;
        let counts = reply.last_chunk().context("a short queue.declare-ok")?;
        Ok(u64::from_be_bytes(*counts) >> 32)
    }

    pub(super) fn set_prefetch(&mut self, channel: u16, count: u16, global: bool) -> Result<()> {
        self.call(channel, (60, 10))?.long(0).short(count).octet(global.into());
        Ok(())
    }

    /// Starts a consumer with manual acks. It has no reply, so deliveries may follow at once.
    pub(super) fn consume(&mut self, channel: u16, queue: &str, tag: &str) {
        const NO_WAIT: u8 = 1 << 3;
        let mut consume = FrameWriter::method(&mut self.output, channel, (60, 20));
        consume.short(0).short_text(queue).short_text(tag).octet(NO_WAIT).table(&[]);
    }

    /// Stops a consumer, without a reply.
    pub(super) fn cancel(&mut self, channel: u16, tag: &str) {
        FrameWriter::method(&mut self.output, channel, (60, 30)).short_text(tag).octet(1);
    }

    /// Makes a call that does nothing, so that its reply shows the channel has caught up.
    pub(super) fn ping(&mut self, channel: u16) -> Result<()> {
        self.call(channel, (20, 20))?.octet(1);
        Ok(())
    }

    /// Closes the connection in order. A delivery that comes first is an error.
    pub(super) fn close(mut self) -> Result<()> {
        self.call(0, CONNECTION_CLOSE)?.short(200).short_text("").long(0);
        self.await_replies().map(drop)
    }

    fn call(&mut self, channel: u16, method: MethodId) -> Result<FrameWriter<'_>> {
        if self.unanswered == PIPELINE_DEPTH {
            self.await_replies()?;
        }
        self.unanswered += 1;
        Ok(FrameWriter::method(&mut self.output, channel, method))
    }

    /// Sends what is waiting, waits for every reply, and returns the arguments of the last.
    pub(super) fn await_replies(&mut self) -> Result<Vec<u8>> {
        self.flush()?;
        let (mut unanswered, mut last) = (std::mem::take(&mut self.unanswered), Vec::new());
        while unanswered > 0 {
            let read = self.read(|frame, _| match frame.method() {
                Some((CONNECTION_CLOSE | CHANNEL_CLOSE, _)) | None => Err(unexpected(frame)),
                Some(_) if unanswered == 0 => Err(unexpected(frame)),
                Some((_, arguments)) => {
                    unanswered -= 1;
                    arguments.clone_into(&mut last);
                    Ok(())
                }
            })?;
            ensure!(read != Input::Nothing, "the broker left {unanswered} calls unanswered");
        }
        Ok(last)
    }

    /// Reads once, and hands each whole frame to `on_frame` together with the output buffer.
    pub(super) fn read(
        &mut self,
        mut on_frame: impl FnMut(Frame<'_>, &mut Vec<u8>) -> Result<()>,
    ) -> Result<Input> {
        let Some(count) = unless_blocked(self.socket.read(&mut self.input[self.filled..]))? else {
            return Ok(Input::Nothing);
        };
        ensure!(count > 0, "the broker hung up");
        let end = self.filled + count;
        let mut rest = &self.input[..end];
        while let Some(frame) = Frame::take(&mut rest)? {
            on_frame(frame, &mut self.output)?;
        }
        self.filled = rest.len();
        self.input.copy_within(end - self.filled..end, 0);
        if end < self.input.len() {
            return Ok(Input::All);
        }
        self.input.resize((2 * end).min(LAST_BUFFER_LEN), 0);
        Ok(Input::Part)
    }

    /// Writes as much of `bytes` as the socket takes, and tells how much that was.
    pub(super) fn write(&self, bytes: &[u8]) -> Result<usize> {
        Ok(unless_blocked((&self.socket).write(bytes))?.unwrap_or(0))
    }

    /// Writes as much of the output buffer as the socket takes.
    pub(super) fn flush(&mut self) -> Result<()> {
        if !self.output.is_empty() {
            let written = self.write(&self.output)?;
            self.output.drain(..written);
        }
        Ok(())
    }

    /// Stops blocking, and reports to `registry` instead.
    pub(super) fn register(&self, registry: &Registry, token: Token) -> io::Result<()> {
        self.socket.set_nonblocking(true)?;
        let interest = Interest::READABLE | Interest::WRITABLE;
        registry.register(&mut SourceFd(&self.socket.as_raw_fd()), token, interest)
    }

    pub(super) fn block(&self) -> io::Result<()> {
        self.socket.set_nonblocking(false)
    }
}

/// How much of what the socket held one read took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Input {
    Nothing,
    Part,
    All,
}

fn unless_blocked(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}

/// The error for a frame that has no place in the conversation. A close shows its text.
pub(super) fn unexpected(frame: Frame<'_>) -> anyhow::Error {
    match frame.method() {
        Some((id, arguments)) => anyhow!("the broker sent {id:?}: {}", arguments.escape_ascii()),
        None => anyhow!("the broker sent a stray frame of type {}", frame.kind),
    }
}
