//! Frames made without the crate under test.

use amq_protocol::{
    frame::{AMQPFrame, WriteContext, gen_frame, parse_frame},
    protocol::AMQPClass,
    types::{AMQPValue, FieldTable},
};

pub(crate) const GREETING: &[u8] = b"AMQP\0\0\x09\x01";
pub(crate) const HEARTBEAT: &[u8] = b"\x08\0\0\0\0\0\0\xCE";

/// `method!(basic::Ack { delivery_tag: 1 })`: a method of `amq-protocol`, with defaults elsewhere.
macro_rules! method {
    ($class:ident :: $name:ident $({ $($field:ident $(: $value:expr)?),* $(,)? })?) => {{
        use amq_protocol::protocol::$class;
        #[allow(clippy::needless_update)]
        let fields = $class::$name { $($($field $(: $value)?,)*)? ..Default::default() };
        $crate::frames::Class::class($class::AMQPMethod::$name(fields))
    }};
}
pub(crate) use method;

pub(crate) trait Class {
    fn class(self) -> AMQPClass;
}

macro_rules! classes {
    ($($module:ident => $variant:ident),*) => {$(
        impl Class for amq_protocol::protocol::$module::AMQPMethod {
            fn class(self) -> AMQPClass {
                AMQPClass::$variant(self)
            }
        }
    )*};
}

classes!(
    connection => Connection, channel => Channel, access => Access, exchange => Exchange,
    queue => Queue, basic => Basic, confirm => Confirm, tx => Tx
);

pub(crate) fn encode(frame: &AMQPFrame) -> Vec<u8> {
    gen_frame(frame)(WriteContext::from(Vec::new())).unwrap().into_inner().0
}

pub(crate) fn parse(mut bytes: &[u8]) -> Vec<AMQPFrame> {
    let mut frames = Vec::new();
    while !bytes.is_empty() {
        let (rest, frame) = parse_frame(bytes).unwrap();
        frames.push(frame);
        bytes = rest;
    }
    frames
}

pub(crate) fn on(channel: u16, method: AMQPClass) -> Vec<u8> {
    encode(&AMQPFrame::Method(channel, method))
}

pub(crate) fn raw(kind: u8, channel: u16, payload: &[u8]) -> Vec<u8> {
    let len = u32::try_from(payload.len()).unwrap();
    [&[kind][..], &channel.to_be_bytes(), &len.to_be_bytes(), payload, &[0xCE]].concat()
}

pub(crate) fn header_with(channel: u16, size: u64, properties: &[u8]) -> Vec<u8> {
    raw(2, channel, &[&[0, 60, 0, 0][..], &size.to_be_bytes(), properties].concat())
}

pub(crate) fn header(channel: u16, size: u64) -> Vec<u8> {
    header_with(channel, size, &[0, 0])
}

pub(crate) fn body(channel: u16, bytes: &[u8]) -> Vec<u8> {
    raw(3, channel, bytes)
}

/// The method frame of a publish to the queue `jobs`.
pub(crate) fn publish(channel: u16) -> Vec<u8> {
    on(channel, method!(basic::Publish { routing_key: "jobs".into() }))
}

/// All three frames of a publish.
pub(crate) fn job(channel: u16, bytes: &[u8]) -> Vec<u8> {
    [publish(channel), header(channel, bytes.len() as u64), body(channel, bytes)].concat()
}

pub(crate) fn ack(delivery_tag: u64) -> Vec<u8> {
    on(1, method!(basic::Ack { delivery_tag }))
}

/// The properties of a peer that has these capabilities.
pub(crate) fn announcing(names: &[&str]) -> FieldTable {
    let (mut properties, mut capabilities) = (FieldTable::default(), FieldTable::default());
    for &name in names {
        capabilities.insert(name.into(), AMQPValue::Boolean(true));
    }
    properties.insert("capabilities".into(), AMQPValue::FieldTable(capabilities));
    properties
}

pub(crate) fn start(mechanisms: &str, capabilities: &[&str]) -> Vec<u8> {
    let (server_properties, mechanisms) = (announcing(capabilities), mechanisms.into());
    on(0, method!(connection::Start { version_minor: 9, server_properties, mechanisms }))
}

pub(crate) fn start_ok(mechanism: &str, response: &[u8], capabilities: &[&str]) -> Vec<u8> {
    let client_properties = announcing(capabilities);
    let (mechanism, response) = (mechanism.into(), response.into());
    on(0, method!(connection::StartOk { client_properties, mechanism, response }))
}

pub(crate) fn tune_ok(channel_max: u16, frame_max: u32, heartbeat: u16) -> Vec<u8> {
    on(0, method!(connection::TuneOk { channel_max, frame_max, heartbeat }))
}
