//! From bytes to items: splits frames, and hands each to its session or its unfinished message.

use std::collections::BTreeMap;

use fairlane_core::protocol::{ChannelNumber, Fault, MethodId, ReplyCode};

use super::{
    content::{Content, Progress},
    contract::{Phase, RawMethod, Session},
    fault::{Received, fault, misplaced},
};
use crate::wire::{
    FOREIGN_PEER,
    frame::{self, Frame},
    method::{Close, CloseOk, Method},
};

/// Unfinished messages may weigh this many of the largest message, or the floor if that is more.
const UNFINISHED_MESSAGES: usize = 4;
const UNFINISHED_FLOOR: usize = 64 << 20;

/// The receiving half of a conversation.
pub(crate) struct Decoder<S: Session> {
    /// Messages that the end of a read or another channel's frame has interrupted.
    unfinished: BTreeMap<ChannelNumber, Content<'static, S::Envelope>>,
    unfinished_weight: usize,
    lost: bool,
}

impl<S: Session> Decoder<S> {
    pub(crate) fn new() -> Self {
        Self { unfinished: BTreeMap::new(), unfinished_weight: 0, lost: false }
    }

    /// Whether an error has left it unable to find the next frame.
    pub(crate) fn is_lost(&self) -> bool {
        self.lost
    }

    /// Takes every whole frame off `bytes`, and appends what they say to `batch`.
    ///
    /// It stops at an error. From then on it passes over everything but the closing handshake.
    pub(crate) fn decode(
        &mut self,
        session: &mut S,
        bytes: &mut &[u8],
        batch: &mut Vec<S::In>,
    ) -> Received<()> {
        let outcome = self.decode_frames(session, bytes, batch);
        if outcome.is_err() {
            session.state_mut().phase = Phase::Closing;
        }
        if outcome.is_err() || self.unfinished.is_empty() {
            // An emptied map keeps a node, and an idle connection should keep nothing.
            (self.unfinished, self.unfinished_weight) = (BTreeMap::new(), 0);
        }
        outcome
    }

    fn decode_frames(
        &mut self,
        session: &mut S,
        bytes: &mut &[u8],
        batch: &mut Vec<S::In>,
    ) -> Received<()> {
        while let Some(frame) = self.split(session, bytes)? {
            let channel = frame.channel;
            if channel == 0 || session.state().phase != Phase::Running {
                batch.extend(on_control_frame(session, frame)?);
            } else if let Some(content) = self.resume(frame) {
                self.assemble(session, channel, content, Some(frame), bytes, batch)?;
            } else if frame.kind != frame::METHOD {
                return Err(misplaced(frame));
            } else if let Some(content) =
                session.on_channel(channel, RawMethod::new(frame.payload)?, batch)?
            {
                self.assemble(session, channel, content, None, bytes, batch)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn split<'a>(&mut self, session: &S, bytes: &mut &'a [u8]) -> Received<Option<Frame<'a>>> {
        let state = session.state();
        Frame::split(bytes, state.frame_limit).map_err(|fault| self.lose(fault, bytes, state.phase))
    }

    #[cold]
    fn lose(&mut self, fault: Box<Fault>, bytes: &[u8], phase: Phase) -> Box<Fault> {
        self.lost = true;
        if phase == Phase::Starting && bytes.first() != Some(&frame::METHOD) {
            return Fault::new(fault.code, FOREIGN_PEER).into();
        }
        fault
    }

    /// Feeds `content` with `first` and with the frames of its channel that follow at once.
    #[inline(always)]
    fn assemble<'a>(
        &mut self,
        session: &S,
        channel: ChannelNumber,
        mut content: Content<'a, S::Envelope>,
        mut first: Option<Frame<'a>>,
        bytes: &mut &'a [u8],
        batch: &mut Vec<S::In>,
    ) -> Received<()> {
        let max_size = session.state().max_message_size;
        while !content.is_skipped() {
            let mut rest = *bytes;
            let next = match first.take() {
                None => self.split(session, &mut rest)?,
                first => first,
            };
            let Some(frame) = next.filter(|frame| frame.channel == channel) else {
                return self.suspend(channel, content.into_owned(), max_size);
            };
            if content.is_refused() && frame.kind == frame::METHOD {
                break;
            }
            *bytes = rest;
            match content.add(frame, max_size)? {
                Progress::Unfinished => {}
                Progress::Refused(fault) => batch.push(S::on_refusal(channel, fault)?),
                Progress::Finished(message) => {
                    batch.push(S::on_message(channel, content.envelope, message));
                    break;
                }
            }
        }
        Ok(())
    }

    fn suspend(
        &mut self,
        channel: ChannelNumber,
        content: Content<'static, S::Envelope>,
        max_size: usize,
    ) -> Received<()> {
        self.unfinished_weight += content.weight();
        self.unfinished.insert(channel, content);
        let limit = max_size.saturating_mul(UNFINISHED_MESSAGES).max(UNFINISHED_FLOOR);
        if self.unfinished_weight > limit {
            let why = format_args!("unfinished messages take up more than {limit} bytes");
            return Err(fault(ReplyCode::RESOURCE_ERROR, MethodId::default(), why));
        }
        Ok(())
    }

    /// The unfinished message that `frame` belongs to.
    ///
    /// A client that has heard of a refusal may go on to a method without finishing the body.
    #[inline]
    fn resume(&mut self, frame: Frame<'_>) -> Option<Content<'static, S::Envelope>> {
        if self.unfinished.is_empty() {
            return None;
        }
        let content = self.unfinished.remove(&frame.channel)?;
        self.unfinished_weight -= content.weight();
        (!content.is_refused() || frame.kind != frame::METHOD).then_some(content)
    }
}

/// Reads a frame on channel 0, or any frame while the connection is not running.
fn on_control_frame<S: Session>(session: &mut S, frame: Frame<'_>) -> Received<Option<S::In>> {
    let method = (frame.kind == frame::METHOD && frame.channel == 0).then_some(frame.payload);
    let method = method.map(RawMethod::new);
    if matches!(session.state().phase, Phase::Closing | Phase::Closed) {
        return match method {
            Some(Ok(method)) if matches!(method.id, Close::ID | CloseOk::ID) => {
                session.on_connection(method)
            }
            _ => Ok(None),
        };
    }
    match (method, frame) {
        (Some(method), _) => session.on_connection(method?),
        (None, Frame { kind: frame::HEARTBEAT, channel: 0, payload: [] }) => Ok(None),
        (None, _) => Err(misplaced(frame)),
    }
}
