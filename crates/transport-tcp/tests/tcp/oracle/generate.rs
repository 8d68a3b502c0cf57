//! Random values, each in Fairlane's types and in those of `amq-protocol`.

use amq_protocol::{
    frame::{AMQPContentHeader, AMQPFrame},
    protocol::BasicProperties,
    types::{AMQPValue, DecimalValue, FieldTable, ShortString},
};
use fairlane_core::{
    Message, Name, Properties, Table, Value,
    protocol::{Fault, MethodId, ReplyCode},
};
use fastrand::Rng;

use crate::rig::FRAME_MAX;

pub(super) fn name(rng: &mut Rng) -> Name {
    let len = *rng.choice(&[0, 1, 7, 24, 255]).unwrap();
    let mut text = String::new();
    while text.len() < len {
        text.push(if text.len() + 4 <= len && rng.bool() {
            rng.char(..)
        } else {
            rng.alphabetic()
        });
    }
    Name::new(&text).unwrap()
}

pub(super) fn short(name: &Name) -> ShortString {
    name.as_str().into()
}

pub(super) fn fault(rng: &mut Rng) -> Fault {
    let method = MethodId { class: rng.u16(..), method: rng.u16(..) };
    Fault { code: ReplyCode(rng.u16(..)), text: name(rng).into(), method }
}

fn bytes(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes
}

/// Its names are in order, because `amq-protocol` sorts them.
pub(super) fn table(rng: &mut Rng, depth: u8) -> (Table, FieldTable) {
    let (mut ours, mut theirs) = (Table::new(), FieldTable::default());
    for index in 0..rng.u8(..5) {
        let (name, (our_value, their_value)) = (format!("k{index}"), value(rng, depth));
        theirs.insert(name.as_str().into(), their_value);
        ours.insert(name, our_value);
    }
    (ours, theirs)
}

fn value(rng: &mut Rng, depth: u8) -> (Value, AMQPValue) {
    fn both<T: Copy>(
        value: T,
        ours: fn(T) -> Value,
        theirs: fn(T) -> AMQPValue,
    ) -> (Value, AMQPValue) {
        (ours(value), theirs(value))
    }
    let (raw, scale, value) = (bytes(rng, 9), rng.u8(..), rng.u32(..));
    match rng.u8(..if depth < 3 { 17 } else { 15 }) {
        0 => both(rng.bool(), Value::Bool, AMQPValue::Boolean),
        1 => both(rng.i8(..), Value::I8, AMQPValue::ShortShortInt),
        2 => both(rng.u8(..), Value::U8, AMQPValue::ShortShortUInt),
        3 => both(rng.i16(..), Value::I16, AMQPValue::ShortInt),
        4 => both(rng.u16(..), Value::U16, AMQPValue::ShortUInt),
        5 => both(rng.i32(..), Value::I32, AMQPValue::LongInt),
        6 => both(rng.u32(..), Value::U32, AMQPValue::LongUInt),
        7 => both(rng.i64(..), Value::I64, AMQPValue::LongLongInt),
        8 => both(rng.f32(), Value::F32, AMQPValue::Float),
        9 => both(rng.f64(), Value::F64, AMQPValue::Double),
        10 => both(rng.u64(..), Value::Timestamp, AMQPValue::Timestamp),
        11 => (
            Value::Decimal { scale, value: value.cast_signed() },
            AMQPValue::DecimalValue(DecimalValue { scale, value }),
        ),
        12 => (Value::String(raw.clone().into()), AMQPValue::LongString(raw.into())),
        13 => (Value::Bytes(raw.clone().into()), AMQPValue::ByteArray(raw.into())),
        14 => (Value::Void, AMQPValue::Void),
        15 => {
            let (ours, theirs) = table(rng, depth + 1);
            (Value::Table(ours), AMQPValue::FieldTable(theirs))
        }
        _ => {
            let items = (0..rng.u8(..4)).map(|_| self::value(rng, depth + 1));
            let (ours, theirs): (Vec<_>, Vec<_>) = items.unzip();
            (Value::Array(ours), AMQPValue::FieldArray(theirs.into()))
        }
    }
}

fn properties(rng: &mut Rng) -> (Properties, BasicProperties) {
    let (mut ours, mut theirs) = (Properties::default(), BasicProperties::default());
    let text = |rng: &mut Rng| {
        let name = name(rng);
        (String::from(name.clone()), short(&name))
    };
    macro_rules! maybe {
        ($($field:ident $with:ident $pair:expr;)*) => {$(
            if rng.bool() {
                let pair = $pair;
                (ours.$field, theirs) = (Some(pair.0), theirs.$with(pair.1));
            }
        )*};
    }
    let (mode, priority, time) = (rng.u8(..), rng.u8(..), rng.u64(..));
    maybe! {
        content_type with_content_type text(rng);
        content_encoding with_content_encoding text(rng);
        headers with_headers table(rng, 1);
        delivery_mode with_delivery_mode (mode, mode);
        priority with_priority (priority, priority);
        correlation_id with_correlation_id text(rng);
        reply_to with_reply_to text(rng);
        expiration with_expiration text(rng);
        message_id with_message_id text(rng);
        timestamp with_timestamp (time, time);
        kind with_type text(rng);
        user_id with_user_id text(rng);
        app_id with_app_id text(rng);
        cluster_id with_cluster_id text(rng);
    }
    (ours, theirs)
}

/// A message with this address, and its header and body frames.
pub(super) fn message(
    rng: &mut Rng,
    channel: u16,
    exchange: &Name,
    key: &Name,
) -> (Message, Vec<AMQPFrame>) {
    let per_frame = FRAME_MAX as usize - 8;
    let len = *rng.choice(&[0, 1, 16, 300, 20_000, per_frame, per_frame + 1]).unwrap();
    let (body, (ours, properties), mut encoded) = (bytes(rng, len), properties(rng), Vec::new());
    ours.encode(&mut encoded).unwrap();
    let header = AMQPContentHeader { class_id: 60, body_size: len as u64, properties };
    let mut frames = vec![AMQPFrame::Header(channel, header)];
    frames.extend(body.chunks(per_frame).map(|piece| AMQPFrame::Body(channel, piece.into())));
    (Message::new(exchange, key, &encoded, &body).unwrap(), frames)
}
