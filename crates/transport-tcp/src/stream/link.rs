//! The link itself: a session, a stream, and the order in which things happen between them.

use std::{
    io, mem, slice,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use fairlane_core::{
    Link, Runtime,
    link::{LinkError, Peer},
};

use super::{
    closer::Closer,
    quiet::Quiet,
    reader::Reader,
    socket::{Stream, link_error},
    writer::Writer,
};
use crate::{
    session::{Decoder, Phase, Session},
    wire::{FOREIGN_PEER, OLD_PROTOCOL_HEADER, PROTOCOL_HEADER},
};

/// How many reads one poll may make without finishing an item, before other tasks get a turn.
const READS_PER_POLL: usize = 4;

pub(crate) struct StreamLink<S: Session> {
    stream: Box<dyn Stream>,
    peer: Peer,
    session: S,
    decoder: Decoder<S>,
    reader: Reader,
    writer: Writer,
    stage: Stage,
    /// An error that waits for the items before it to be handed over, or that is final.
    failure: Option<LinkError>,
    /// Whether decoding stopped at a fault, and may have left whole frames unread.
    interrupted: bool,
    unheard: Quiet,
    unspoken: Quiet,
    closer: Closer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// A client is sending the protocol header.
    Greeting,
    /// A broker has read `len` bytes of the protocol header.
    AwaitingGreeting {
        header: [u8; PROTOCOL_HEADER.len()],
        len: usize,
    },
    /// A broker is telling a stranger which protocol it speaks.
    Refusing,
    Open,
}

impl<S: Session> StreamLink<S> {
    /// The end that waits for the protocol header.
    pub(crate) fn accepted(
        stream: Box<dyn Stream>,
        peer: Peer,
        runtime: Arc<dyn Runtime>,
        session: S,
    ) -> Self {
        Self {
            stream,
            peer,
            session,
            decoder: Decoder::new(),
            reader: Reader::new(),
            writer: Writer::default(),
            stage: Stage::AwaitingGreeting { header: Default::default(), len: 0 },
            failure: None,
            interrupted: false,
            unheard: Quiet::new(runtime.clone()),
            unspoken: Quiet::new(runtime.clone()),
            closer: Closer::new(runtime),
        }
    }

    /// The end that sends the protocol header.
    pub(crate) fn connected(
        stream: Box<dyn Stream>,
        peer: Peer,
        runtime: Arc<dyn Runtime>,
        session: S,
    ) -> Self {
        let mut link = Self::accepted(stream, peer, runtime, session);
        link.writer.output().raw(&PROTOCOL_HEADER);
        link.stage = Stage::Greeting;
        link
    }

    /// Sees the protocol header across, whichever direction is polled first.
    fn poll_greeting(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), LinkError>> {
        loop {
            self.stage = match self.stage {
                Stage::Open => return Poll::Ready(Ok(())),
                Stage::Greeting => {
                    ready!(self.poll_flush(cx))?;
                    Stage::Open
                }
                Stage::AwaitingGreeting { header, len } => {
                    ready!(self.poll_protocol_header(cx, header, len))?
                }
                Stage::Refusing => {
                    ready!(self.poll_close(cx))?;
                    let error = io::Error::new(io::ErrorKind::InvalidData, FOREIGN_PEER);
                    return Poll::Ready(Err(error.into()));
                }
            };
        }
    }

    /// Reads on from the `len` bytes that `header` has so far.
    fn poll_protocol_header(
        &mut self,
        cx: &mut Context<'_>,
        mut header: [u8; PROTOCOL_HEADER.len()],
        len: usize,
    ) -> Poll<Result<Stage, LinkError>> {
        let read = self.reader.poll_bytes(cx, &mut *self.stream, &mut header[len..]);
        let len = len + ready!(read).map_err(link_error)?;
        let accepted = [PROTOCOL_HEADER, OLD_PROTOCOL_HEADER];
        if !accepted.iter().any(|accepted| accepted.starts_with(&header[..len])) {
            self.writer.output().raw(&PROTOCOL_HEADER);
            return Poll::Ready(Ok(Stage::Refusing));
        }
        let is_whole = len == header.len();
        Poll::Ready(Ok(if is_whole {
            Stage::Open
        } else {
            Stage::AwaitingGreeting { header, len }
        }))
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), LinkError>> {
        self.writer.poll_flush(cx, &mut *self.stream).map_err(link_error)
    }

    /// Encodes and writes `items`, a buffer's worth at a time, and leaves those not yet taken.
    fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        items: &mut slice::Iter<'_, S::Out>,
    ) -> Poll<Result<(), LinkError>> {
        loop {
            ready!(self.poll_flush(cx))?;
            if items.len() > 0 {
                let output = self.writer.output();
                while !output.is_full()
                    && let Some(item) = items.next()
                {
                    self.session.send(item, output)?;
                }
            } else if self.unspoken.has_lasted(cx, self.heartbeat() / 2) {
                self.writer.output().heartbeat();
            } else {
                return Poll::Ready(Ok(()));
            }
            // Items can come to no bytes at all, and the peer cannot hear those.
            if !self.writer.output().is_empty() {
                self.unspoken.interrupt();
            }
        }
    }

    fn heartbeat(&self) -> Duration {
        self.session.state().heartbeat
    }

    /// Decodes one read's worth of input. An error is left in `self.failure`.
    fn poll_read(&mut self, cx: &mut Context<'_>, batch: &mut Vec<S::In>) -> Poll<()> {
        let retry = mem::take(&mut self.interrupted);
        let mut decode = |bytes: &mut &[u8]| {
            let before = batch.len();
            if let Err(fault) = self.decoder.decode(&mut self.session, bytes, batch) {
                self.failure = Some(LinkError::Protocol(fault));
                self.interrupted = true;
            }
            batch.len() - before
        };
        if retry {
            self.reader.retry(|bytes| _ = decode(bytes));
        } else if let Err(error) = ready!(self.reader.poll_frames(cx, &mut *self.stream, decode)) {
            self.failure = Some(link_error(error));
        }
        self.unheard.interrupt();
        Poll::Ready(())
    }

    /// Like [`poll_read`](Self::poll_read), but fails once the peer has missed two heartbeats.
    fn poll_read_in_time(&mut self, cx: &mut Context<'_>, batch: &mut Vec<S::In>) -> Poll<()> {
        if self.poll_read(cx, batch).is_pending() {
            if !self.unheard.has_lasted(cx, self.heartbeat() * 2) {
                return Poll::Pending;
            }
            // After a pause of the whole process, a timer can ring before a socket calls back.
            self.reader.insist();
            if self.poll_read(cx, batch).is_pending() {
                self.failure = Some(LinkError::TimedOut);
            }
        }
        Poll::Ready(())
    }

    /// The error to report. It is final unless frames can still be read, for the close's answer.
    fn take_failure(&mut self) -> Option<LinkError> {
        match self.interrupted && !self.decoder.is_lost() {
            true => self.failure.take(),
            false => self.failure.clone(),
        }
    }
}

impl<S: Session> Link<S::Out, S::In> for StreamLink<S> {
    fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        batch: &mut Vec<S::Out>,
    ) -> Poll<Result<(), LinkError>> {
        ready!(self.poll_greeting(cx))?;
        let mut items = batch.iter();
        let outcome = self.poll_write(cx, &mut items);
        batch.drain(..batch.len() - items.len());
        outcome
    }

    fn poll_recv(
        &mut self,
        cx: &mut Context<'_>,
        batch: &mut Vec<S::In>,
    ) -> Poll<Result<(), LinkError>> {
        ready!(self.poll_greeting(cx))?;
        let (before, heartbeat) = (batch.len(), self.heartbeat());
        for _ in 0..READS_PER_POLL {
            if let Some(error) = self.take_failure() {
                return Poll::Ready(Err(error));
            }
            let read = self.poll_read_in_time(cx, batch);
            if self.heartbeat() != heartbeat {
                // Heartbeats have just been agreed, and only `poll_send` sets their timer.
                cx.waker().wake_by_ref();
            }
            ready!(read);
            if batch.len() > before {
                return Poll::Ready(Ok(()));
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), LinkError>> {
        let linger = self.stage == Stage::Refusing || self.session.state().phase == Phase::Closing;
        self.closer
            .poll_close(cx, &mut *self.stream, &self.reader, &mut self.writer, linger)
            .map_err(link_error)
    }

    fn peer(&self) -> Peer {
        self.peer
    }

    fn max_properties_len(&self) -> usize {
        self.session.state().max_properties_len()
    }
}
