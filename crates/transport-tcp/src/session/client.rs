//! The client's end: requests out, events in.

use std::time::Duration;

use fairlane_core::{
    Message, Name,
    encoding::EncodingError,
    protocol::{
        ChannelNumber, ConnectionEvent, ConnectionRequest, DeliveryTag, Event, Fault, Reply,
        ReplyCode, Request, Welcome,
    },
};

use super::{
    call,
    content::Content,
    contract::{Phase, RawMethod, Session, State},
    fault::{Received, Unsendable, close_fields, fault, reason},
    login, reply, settle,
};
use crate::{
    options::{ClientOptions, MAX_MESSAGE_SIZE, frame_max_within_bounds, whole_seconds},
    wire::{
        Output, Text,
        frame::{MAX_FRAME_MAX, MAX_INCOMING_FRAME},
        method::{self as m, Method},
    },
};

/// The specification's `frame-min-size`, which is lower than RabbitMQ's.
const SPECIFIED_MIN_FRAME_MAX: u32 = 4096;

pub(crate) struct ClientSession {
    state: State,
    /// Once the broker has spoken, only the mechanisms that it offers are left.
    options: ClientOptions,
    /// The heartbeat timeout to answer `connection.tune` with, in seconds.
    heartbeat: u16,
    /// The tag of the latest delivery's consumer, which is likely to be that of the next.
    consumer: Name,
}

/// Why a broker sends a message.
pub(crate) enum Envelope {
    Deliver { consumer: Name, tag: DeliveryTag, redelivered: bool },
    Got { tag: DeliveryTag, redelivered: bool, remaining: u32 },
    Return,
}

impl ClientSession {
    pub(crate) fn new(options: &ClientOptions) -> Self {
        Self {
            state: State::new(MAX_FRAME_MAX, MAX_MESSAGE_SIZE),
            options: options.clone(),
            heartbeat: 0,
            consumer: Name::default(),
        }
    }

    fn send_on_connection(
        &mut self,
        request: &ConnectionRequest,
        out: &mut Output,
    ) -> Result<(), Unsendable> {
        Ok(match request {
            ConnectionRequest::Login(login) => {
                let mechanism = self.options.mechanisms.first().ok_or(Unsendable::NoMechanism)?;
                self.state.we_extend = login.capabilities.extensions;
                out.method(0, login::start_ok(login, *mechanism)?)
            }
            &ConnectionRequest::Open { ref virtual_host, channel_max } => {
                let (frame_max, heartbeat) = (self.state.frame_max, self.heartbeat);
                self.state.heartbeat = Duration::from_secs(heartbeat.into());
                out.method(0, m::TuneOk { channel_max, frame_max, heartbeat })?;
                let virtual_host = virtual_host.clone();
                out.method(0, m::Open { virtual_host, reserved: Text::default(), insist: false })
            }
            ConnectionRequest::UpdateSecret(secret) => {
                let (secret, reason) = (secret.expose().into(), Text::default());
                out.method(0, m::UpdateSecret { secret, reason })
            }
            ConnectionRequest::Close(fault) => {
                let (code, text, class, method) = close_fields(fault);
                out.method(0, m::Close { code, text, class, method })
            }
            ConnectionRequest::CloseOk => {
                self.state.phase = Phase::Closed;
                out.method(0, m::CloseOk {})
            }
        }?)
    }

    fn tune(&mut self, offer: m::Tune) -> Received<Welcome> {
        let frame_max = match offer.frame_max {
            0 => u32::MAX,
            SPECIFIED_MIN_FRAME_MAX.. => offer.frame_max,
            small => {
                let why = format_args!("frame_max {small} is below {SPECIFIED_MIN_FRAME_MAX}");
                return Err(fault(ReplyCode::SYNTAX_ERROR, m::Tune::ID, why));
            }
        };
        self.state.frame_max = frame_max.min(frame_max_within_bounds(self.options.frame_max));
        self.state.frame_limit = MAX_INCOMING_FRAME;
        self.heartbeat = self.options.heartbeat.map_or(offer.heartbeat, whole_seconds);
        let limits = [offer.channel_max, self.options.channel_max];
        let channel_max = limits.into_iter().filter(|&limit| limit != 0).min();
        Ok(Welcome { channel_max: channel_max.unwrap_or(u16::MAX) })
    }

    #[inline]
    fn consumer(&mut self, tag: &[u8]) -> Received<Name> {
        if self.consumer.as_bytes() != tag {
            let name = str::from_utf8(tag).map_err(|_| EncodingError::NotUtf8).and_then(Name::new);
            self.consumer =
                name.map_err(|error| fault(ReplyCode::FRAME_ERROR, m::Deliver::ID, error))?;
        }
        Ok(self.consumer.clone())
    }
}

impl Session for ClientSession {
    type Out = Request;
    type In = Event;
    type Envelope = Envelope;

    #[inline]
    fn send(&mut self, request: &Request, out: &mut Output) -> Result<(), Unsendable> {
        let extensions = self.state.has_extensions();
        match *request {
            Request::Publish { channel, mandatory, ref message } => {
                let (ticket, immediate) = (0, false);
                let announce =
                    |exchange, key| m::Publish { ticket, exchange, key, mandatory, immediate };
                Ok(out.message(channel, message, self.state.frame_max, announce)?)
            }
            Request::Settle { channel, tag, multiple, ref verdict } => {
                settle::write(out, channel, tag, multiple, verdict, extensions)
            }
            Request::Extend { .. } if !extensions => Err(Unsendable::NoExtensions),
            Request::Extend { channel, tag, by } => Ok(out.method(channel, m::Extend { tag, by })?),
            Request::Call { channel, no_wait, ref call } => {
                call::write(out, channel, call, no_wait)
            }
            Request::Refused { .. } => Err(Unsendable::Refusal),
            Request::Connection(ref request) => self.send_on_connection(request, out),
        }
    }

    fn on_connection(&mut self, method: RawMethod<'_>) -> Received<Option<Event>> {
        let phase = self.state.phase;
        let (event, next) = match (phase, method.id) {
            (Phase::Starting, m::Start::ID) => {
                let start = method.decode()?;
                let hello = login::hello(&start)?;
                self.options.mechanisms.retain(|&mechanism| login::offers(&start, mechanism));
                self.state.peer_extends = hello.capabilities.extensions;
                (ConnectionEvent::Hello(hello), Phase::Tuning)
            }
            (Phase::Tuning, m::Tune::ID) => {
                (ConnectionEvent::Welcome(self.tune(method.decode()?)?), Phase::Opening)
            }
            (Phase::Opening, m::OpenOk::ID) => (ConnectionEvent::Opened, Phase::Running),
            (_, m::UpdateSecretOk::ID) => (ConnectionEvent::SecretUpdated, phase),
            (_, m::Blocked::ID) => {
                let m::Blocked { reason } = method.decode()?;
                (ConnectionEvent::Blocked(reason.0), phase)
            }
            (_, m::Unblocked::ID) => (ConnectionEvent::Unblocked, phase),
            (_, m::Close::ID) => {
                let m::Close { code, text, class, method } = method.decode()?;
                (ConnectionEvent::Close(reason(code, text, class, method)), Phase::Closing)
            }
            (_, m::CloseOk::ID) => (ConnectionEvent::CloseOk, Phase::Closed),
            _ => return Err(method.out_of_turn(phase)),
        };
        self.state.phase = next;
        Ok(Some(event.into()))
    }

    #[inline]
    fn on_channel<'a>(
        &mut self,
        channel: ChannelNumber,
        method: RawMethod<'a>,
        batch: &mut Vec<Event>,
    ) -> Received<Option<Content<'a, Envelope>>> {
        let content =
            |envelope, exchange, key| Ok(Some(Content::new(method.id, envelope, exchange, key)));
        let event = match method.id {
            m::Deliver::ID => {
                let m::Deliver { consumer, tag, redelivered, exchange, key } = method.decode()?;
                let consumer = self.consumer(consumer)?;
                return content(Envelope::Deliver { consumer, tag, redelivered }, exchange, key);
            }
            m::GetOk::ID => {
                let m::GetOk { tag, redelivered, exchange, key, remaining } = method.decode()?;
                return content(Envelope::Got { tag, redelivered, remaining }, exchange, key);
            }
            m::Return::ID => {
                let m::Return { exchange, key, .. } = method.decode()?;
                return content(Envelope::Return, exchange, key);
            }
            m::Ack::ID => {
                let m::Ack { tag, multiple } = method.decode()?;
                Event::Confirm { channel, sequence: tag, multiple, accepted: true }
            }
            m::Nack::ID => {
                let m::Nack { tag, multiple, .. } = method.decode()?;
                Event::Confirm { channel, sequence: tag, multiple, accepted: false }
            }
            _ => reply::read(channel, method, &self.state)?,
        };
        batch.push(event);
        Ok(None)
    }

    #[inline]
    fn on_message(channel: ChannelNumber, envelope: Envelope, message: Message) -> Event {
        match envelope {
            Envelope::Deliver { consumer, tag, redelivered } => {
                Event::Deliver { channel, consumer, tag, redelivered, message }
            }
            Envelope::Got { tag, redelivered, remaining } => {
                let reply = Box::new(Reply::Got { tag, redelivered, remaining, message });
                Event::Reply { channel, reply }
            }
            Envelope::Return => Event::Return { channel, message },
        }
    }

    fn on_refusal(_: ChannelNumber, fault: Box<Fault>) -> Received<Event> {
        Err(fault)
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn state_mut(&mut self) -> &mut State {
        &mut self.state
    }
}
