//! What the two ends of a conversation have in common.

use std::time::Duration;

use fairlane_core::{
    Message,
    protocol::{ChannelNumber, Fault, MethodId, ReplyCode},
};

use super::{
    content::Content,
    fault::{Received, Unsendable, fault},
};
use crate::wire::{Output, frame, method::Method};

/// One end of a conversation.
pub(crate) trait Session: Send {
    /// What this end sends.
    type Out;
    /// What this end receives.
    type In;
    /// What a method says about the content that follows it.
    type Envelope: Send;

    /// Encodes `item`.
    fn send(&mut self, item: &Self::Out, out: &mut Output) -> Result<(), Unsendable>;

    /// Reads a method on channel 0.
    fn on_connection(&mut self, method: RawMethod<'_>) -> Received<Option<Self::In>>;

    /// Reads a method on another channel into `batch`, or returns the content that it starts.
    fn on_channel<'a>(
        &mut self,
        channel: ChannelNumber,
        method: RawMethod<'a>,
        batch: &mut Vec<Self::In>,
    ) -> Received<Option<Content<'a, Self::Envelope>>>;

    /// Makes an item of finished content.
    fn on_message(channel: ChannelNumber, envelope: Self::Envelope, message: Message) -> Self::In;

    /// Makes an item of content that is over a limit, or gives up on the connection.
    fn on_refusal(channel: ChannelNumber, fault: Box<Fault>) -> Received<Self::In>;

    fn state(&self) -> &State;

    fn state_mut(&mut self) -> &mut State;
}

/// How far a conversation has come, and what has been agreed.
pub(crate) struct State {
    pub(crate) phase: Phase,
    /// The largest frame to send.
    pub(crate) frame_max: u32,
    /// The largest frame to accept.
    pub(crate) frame_limit: u32,
    /// The heartbeat timeout; zero for none.
    pub(crate) heartbeat: Duration,
    pub(crate) max_message_size: usize,
    /// Whether each end has announced Fairlane's extensions.
    pub(super) we_extend: bool,
    pub(super) peer_extends: bool,
}

impl State {
    pub(super) fn new(frame_limit: u32, max_message_size: usize) -> Self {
        Self {
            phase: Phase::Starting,
            frame_max: frame::MIN_FRAME_MAX,
            frame_limit,
            heartbeat: Duration::ZERO,
            max_message_size,
            we_extend: false,
            peer_extends: false,
        }
    }

    pub(super) fn has_extensions(&self) -> bool {
        self.we_extend && self.peer_extends
    }

    /// The longest properties that fit in a frame.
    pub(crate) fn max_properties_len(&self) -> usize {
        self.frame_max as usize - frame::OVERHEAD - frame::HEADER_PREFIX_LEN
    }
}

/// Which methods are expected next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Starting,
    Tuning,
    Opening,
    Running,
    /// Something went wrong, and only the peer's part in closing is of interest.
    Closing,
    /// A close has been answered.
    Closed,
}

/// A method whose fields have not been read.
#[derive(Clone, Copy)]
pub(crate) struct RawMethod<'a> {
    pub(super) id: MethodId,
    fields: &'a [u8],
}

impl<'a> RawMethod<'a> {
    #[inline]
    pub(super) fn new(payload: &'a [u8]) -> Received<Self> {
        let Some((&[a, b, c, d], fields)) = payload.split_first_chunk() else {
            let why = "a method frame is too short to name its method";
            return Err(fault(ReplyCode::FRAME_ERROR, MethodId::default(), why));
        };
        let id = MethodId { class: u16::from_be_bytes([a, b]), method: u16::from_be_bytes([c, d]) };
        Ok(Self { id, fields })
    }

    #[inline]
    pub(super) fn decode<M: Method<'a>>(self) -> Received<M> {
        M::decode(self.fields).map_err(|error| fault(ReplyCode::FRAME_ERROR, self.id, error))
    }

    /// The fault for a method that does not exist, or that this end never receives on a channel.
    pub(super) fn invalid(self) -> Box<Fault> {
        let MethodId { class, method } = self.id;
        let why = format_args!("unimplemented method {class}.{method}");
        fault(ReplyCode::COMMAND_INVALID, self.id, why)
    }

    /// The fault for a method that has no place on channel 0 in this phase.
    pub(super) fn out_of_turn(self, phase: Phase) -> Box<Fault> {
        let MethodId { class, method } = self.id;
        let why = format_args!("unexpected method {class}.{method} in connection state {phase:?}");
        fault(ReplyCode::CHANNEL_ERROR, self.id, why)
    }
}
