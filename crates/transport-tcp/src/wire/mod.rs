//! AMQP 0-9-1 as bytes: frames, and the methods inside them.

mod field;
pub(crate) mod frame;
pub(crate) mod method;
mod output;

pub(crate) use field::Text;
pub(crate) use output::Output;

/// What a client sends first, and what a broker answers to any other greeting.
pub(crate) const PROTOCOL_HEADER: [u8; 8] = *b"AMQP\0\0\x09\x01";
/// AMQP 0-9's greeting. Old clients send it and then speak 0-9-1, and RabbitMQ lets them.
pub(crate) const OLD_PROTOCOL_HEADER: [u8; 8] = *b"AMQP\x01\x01\0\x09";

/// The likely reasons for first bytes that make no sense.
pub(crate) const FOREIGN_PEER: &str =
    "the peer does not speak AMQP 0-9-1; check the port, and whether it uses TLS";
