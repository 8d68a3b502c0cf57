//! The broker's end: requests in, events out.

use std::time::Duration;

use fairlane_core::{
    Message,
    access::Secret,
    encoding::EncodingError,
    protocol::{
        ChannelNumber, ConnectionEvent, ConnectionRequest, Event, Fault, ReplyCode, Request,
        Welcome,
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
    options::{BrokerOptions, MAX_MESSAGE_SIZE, frame_max_within_bounds, whole_seconds},
    wire::{
        Output, Text,
        frame::MIN_FRAME_MAX,
        method::{self as m, Method},
    },
};

pub(crate) struct BrokerSession {
    state: State,
    /// What `connection.tune` proposes. Its `channel_max` is 0 until the broker has named one.
    offer: m::Tune,
    /// What the client chose, kept from `connection.tune-ok` until `connection.open`.
    channel_max: u16,
}

/// Whether a publish is mandatory.
pub(crate) struct Mandatory(bool);

impl BrokerSession {
    pub(crate) fn new(options: &BrokerOptions) -> Self {
        Self {
            state: State::new(MIN_FRAME_MAX, options.max_message_size.min(MAX_MESSAGE_SIZE)),
            offer: m::Tune {
                channel_max: 0,
                frame_max: frame_max_within_bounds(options.frame_max),
                heartbeat: whole_seconds(options.heartbeat),
            },
            channel_max: 0,
        }
    }

    fn send_on_connection(
        &mut self,
        event: &ConnectionEvent,
        out: &mut Output,
    ) -> Result<(), EncodingError> {
        match event {
            ConnectionEvent::Hello(hello) => {
                self.state.we_extend = hello.capabilities.extensions;
                out.method(0, login::start(hello))
            }
            &ConnectionEvent::Welcome(Welcome { channel_max }) => {
                self.offer.channel_max = channel_max;
                out.method(0, m::Tune { ..self.offer })
            }
            ConnectionEvent::Opened => out.method(0, m::OpenOk { reserved: Text::default() }),
            ConnectionEvent::SecretUpdated => out.method(0, m::UpdateSecretOk {}),
            ConnectionEvent::Blocked(why) => out.method(0, m::Blocked { reason: Text(why.into()) }),
            ConnectionEvent::Unblocked => out.method(0, m::Unblocked {}),
            ConnectionEvent::Close(fault) => {
                self.state.phase = Phase::Closing;
                let (code, text, class, method) = close_fields(fault);
                out.method(0, m::Close { code, text, class, method })
            }
            ConnectionEvent::CloseOk => {
                // The phase stays, so the link lingers: some clients send frames after their close.
                out.method(0, m::CloseOk {})
            }
        }
    }

    fn tune(&mut self, m::TuneOk { channel_max, frame_max, heartbeat }: m::TuneOk) -> Received<()> {
        check_choice("frame_max", frame_max, MIN_FRAME_MAX, self.offer.frame_max)?;
        if self.offer.channel_max != 0 {
            check_choice("channel_max", channel_max.into(), 1, self.offer.channel_max.into())?;
        }
        self.channel_max = channel_max;
        (self.state.frame_max, self.state.frame_limit) = (frame_max, frame_max);
        self.state.heartbeat = Duration::from_secs(heartbeat.into());
        Ok(())
    }

    /// Reads what is neither a publish nor a settlement.
    fn read_rare(channel: ChannelNumber, method: RawMethod<'_>) -> Received<Request> {
        if method.id == m::Extend::ID {
            let m::Extend { tag, by } = method.decode()?;
            return Ok(Request::Extend { channel, tag, by });
        }
        let (call, no_wait) = call::read(method)?;
        Ok(Request::Call { channel, no_wait, call: Box::new(call) })
    }
}

fn check_choice(name: &str, chosen: u32, least: u32, most: u32) -> Received<()> {
    if (least..=most).contains(&chosen) {
        return Ok(());
    }
    let why = format_args!("negotiated {name} = {chosen} is not between {least} and {most}");
    Err(fault(ReplyCode::NOT_ALLOWED, m::TuneOk::ID, why))
}

impl Session for BrokerSession {
    type Out = Event;
    type In = Request;
    type Envelope = Mandatory;

    #[inline]
    fn send(&mut self, event: &Event, out: &mut Output) -> Result<(), Unsendable> {
        let state = &self.state;
        Ok(match *event {
            Event::Deliver { channel, ref consumer, tag, redelivered, ref message } => {
                let consumer = consumer.as_bytes();
                let announce =
                    |exchange, key| m::Deliver { consumer, tag, redelivered, exchange, key };
                out.message(channel, message, state.frame_max, announce)
            }
            Event::Confirm { channel, sequence: tag, multiple, accepted: true } => {
                out.method(channel, m::Ack { tag, multiple })
            }
            Event::Confirm { channel, sequence: tag, multiple, accepted: false } => {
                out.method(channel, m::Nack { tag, multiple, requeue: false })
            }
            Event::Return { channel, ref message } => {
                let (code, text) = (ReplyCode::NO_ROUTE.0, ReplyCode::NO_ROUTE.name().as_bytes());
                let announce = |exchange, key| m::Return { code, text, exchange, key };
                out.message(channel, message, state.frame_max, announce)
            }
            Event::Reply { channel, ref reply } => {
                return reply::write_reply(out, channel, reply, state);
            }
            Event::Notice { channel, ref notice } => {
                return reply::write_notice(out, channel, notice, state);
            }
            Event::Connection(ref event) => self.send_on_connection(event, out),
        }?)
    }

    fn on_connection(&mut self, method: RawMethod<'_>) -> Received<Option<Request>> {
        let (request, next) = match (self.state.phase, method.id) {
            (Phase::Starting, m::StartOk::ID) => {
                let login = login::login(&method.decode()?)?;
                self.state.peer_extends = login.capabilities.extensions;
                (Some(ConnectionRequest::Login(login)), Phase::Tuning)
            }
            (Phase::Tuning, m::TuneOk::ID) => {
                self.tune(method.decode()?)?;
                (None, Phase::Opening)
            }
            (Phase::Opening, m::Open::ID) => {
                let m::Open { virtual_host, .. } = method.decode()?;
                let channel_max = self.channel_max;
                (Some(ConnectionRequest::Open { virtual_host, channel_max }), Phase::Running)
            }
            (Phase::Running, m::UpdateSecret::ID) => {
                let m::UpdateSecret { secret, .. } = method.decode()?;
                let not_text = |_| fault(ReplyCode::SYNTAX_ERROR, method.id, "a secret is UTF-8");
                let secret = Secret::new(String::from_utf8(secret).map_err(not_text)?);
                (Some(ConnectionRequest::UpdateSecret(secret)), Phase::Running)
            }
            (_, m::Close::ID) => {
                let m::Close { code, text, class, method } = method.decode()?;
                (Some(ConnectionRequest::Close(reason(code, text, class, method))), Phase::Closing)
            }
            (Phase::Closing | Phase::Closed, m::CloseOk::ID) => {
                (Some(ConnectionRequest::CloseOk), Phase::Closed)
            }
            (phase, _) => return Err(method.out_of_turn(phase)),
        };
        self.state.phase = next;
        Ok(request.map(Request::from))
    }

    #[inline]
    fn on_channel<'a>(
        &mut self,
        channel: ChannelNumber,
        method: RawMethod<'a>,
        batch: &mut Vec<Request>,
    ) -> Received<Option<Content<'a, Mandatory>>> {
        if method.id == m::Publish::ID {
            let m::Publish { exchange, key, mandatory, immediate, .. } = method.decode()?;
            if immediate {
                return Err(fault(ReplyCode::NOT_IMPLEMENTED, method.id, "immediate=true"));
            }
            return Ok(Some(Content::new(method.id, Mandatory(mandatory), exchange, key)));
        }
        if method.id.class == m::EXTENSION && !self.state.has_extensions() {
            return Err(method.invalid());
        }
        match settle::read(channel, method)? {
            Some(settlement) => batch.push(settlement),
            None => batch.push(Self::read_rare(channel, method)?),
        }
        Ok(None)
    }

    #[inline]
    fn on_message(channel: ChannelNumber, mandatory: Mandatory, message: Message) -> Request {
        Request::Publish { channel, mandatory: mandatory.0, message }
    }

    fn on_refusal(channel: ChannelNumber, fault: Box<Fault>) -> Received<Request> {
        Ok(Request::Refused { channel, fault })
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn state_mut(&mut self) -> &mut State {
        &mut self.state
    }
}
