//! The head of each record: everything but a message's own bytes.

use std::ops::RangeInclusive;

use bytes::Bytes;
use fairlane_core::{
    Name, Table,
    encoding::{EncodingError, Reader, put_short},
    protocol::{Binding, Destination, ExchangeDeclaration, QueueDeclaration},
    store::{Definition, History, ItemId, Placement, Record},
};

use super::{Decoded, Malformed, frame::Kind, varint};

/// Ids from the first to the last. Those in between need not exist.
pub(crate) type Run = RangeInclusive<u64>;

pub(crate) fn encode(record: &Record, out: &mut Vec<u8>) -> Result<Kind, EncodingError> {
    Ok(match record {
        Record::Define(id, definition) => {
            varint::put(out, id.0);
            put_definition(out, definition)?;
            Kind::Definition
        }
        Record::Enqueue(id, placement, _) => {
            varint::put(out, id.0);
            put_placement(out, placement);
            Kind::Message
        }
        Record::Update(id, history) => {
            put_update(out, id.0, history);
            Kind::Update
        }
        Record::Remove(ids) | Record::Ack(ids) => {
            let mut ids: Vec<u64> = ids.iter().map(|id| id.0).collect();
            ids.sort_unstable();
            let runs = ids.chunk_by(|before, after| after - before <= 1);
            put_runs(out, runs.map(|run| run[0]..=run[run.len() - 1]));
            Kind::Remove
        }
    })
}

/// What follows a record's head.
pub(crate) fn body(record: &Record) -> &[u8] {
    match record {
        Record::Enqueue(_, _, message) => message.as_bytes(),
        _ => &[],
    }
}

/// The id that the head of an item starts with, and the rest of the head.
#[inline]
pub(crate) fn split_id(head: &[u8]) -> Decoded<(u64, &[u8])> {
    let mut reader = Reader::new(head);
    // The id after the highest must exist too.
    let id = varint::get::<i64>(&mut reader)? as u64;
    Ok((id, reader.rest()))
}

fn pack_flags<const N: usize>(flags: [bool; N]) -> u8 {
    flags.iter().rev().fold(0, |byte, &flag| byte << 1 | u8::from(flag))
}

fn flags<const N: usize>(reader: &mut Reader<'_>) -> Decoded<[bool; N]> {
    let byte = reader.u8()?;
    Ok(std::array::from_fn(|bit| byte >> bit & 1 == 1))
}

fn put_placement(out: &mut Vec<u8>, placement: &Placement) {
    let Placement { queue, ready_at, delayed, expires, dead_letter, priority, body_len, key } =
        placement;
    out.extend([pack_flags([*delayed, *expires, *dead_letter, key.is_some()]), *priority]);
    out.extend(ready_at.to_be_bytes());
    varint::put(out, queue.0);
    varint::put(out, (*body_len).into());
    out.extend_from_slice(key.as_deref().unwrap_or_default());
}

#[inline]
pub(crate) fn placement(bytes: &[u8]) -> Decoded<Placement> {
    let reader = &mut Reader::new(bytes);
    let [delayed, expires, dead_letter, has_key] = flags(reader)?;
    Ok(Placement {
        delayed,
        expires,
        dead_letter,
        priority: reader.u8()?,
        ready_at: reader.u64()?,
        queue: ItemId(varint::get(reader)?),
        body_len: varint::get(reader)?,
        key: has_key.then(|| Bytes::copy_from_slice(reader.rest())),
    })
}

pub(super) fn put_update(out: &mut Vec<u8>, id: u64, history: &History) {
    let History { redelivered, suspect, attempts, retry_at } = *history;
    varint::put(out, id);
    out.push(pack_flags([redelivered, suspect, retry_at.is_some()]));
    varint::put(out, attempts.into());
    out.extend(retry_at.iter().flat_map(|at| at.to_be_bytes()));
}

pub(crate) fn update(reader: &mut Reader<'_>) -> Decoded<(u64, History)> {
    let id = varint::get(reader)?;
    let [redelivered, suspect, backs_off] = flags(reader)?;
    let attempts = varint::get(reader)?;
    let retry_at = backs_off.then(|| reader.u64()).transpose()?;
    Ok((id, History { redelivered, suspect, attempts, retry_at }))
}

/// Appends runs that are in increasing order.
pub(crate) fn put_runs(out: &mut Vec<u8>, runs: impl Iterator<Item = Run>) {
    let mut previous = 0;
    for run in runs {
        varint::put(out, run.start() - previous);
        varint::put(out, run.end() - run.start());
        previous = *run.end();
    }
}

pub(crate) fn for_each_run(bytes: &[u8], mut visit: impl FnMut(Run)) -> Decoded<()> {
    let (mut reader, mut last) = (Reader::new(bytes), 0_u64);
    while !reader.rest().is_empty() {
        let first = last.checked_add(varint::get(&mut reader)?).ok_or(Malformed)?;
        last = first.checked_add(varint::get(&mut reader)?).ok_or(Malformed)?;
        visit(first..=last);
    }
    Ok(())
}

const QUEUE: u8 = 1;
const EXCHANGE: u8 = 2;
const BINDING: u8 = 3;

fn put_definition(out: &mut Vec<u8>, definition: &Definition) -> Result<(), EncodingError> {
    let (what, flags, names, arguments): (_, _, &[&Name], _) = match definition {
        Definition::Queue(queue) => {
            let QueueDeclaration { name, durable, exclusive, auto_delete, arguments } = queue;
            (QUEUE, [*durable, *auto_delete, *exclusive], &[name], arguments)
        }
        Definition::Exchange(exchange) => {
            let ExchangeDeclaration { name, kind, durable, auto_delete, internal, arguments } =
                exchange;
            (EXCHANGE, [*durable, *auto_delete, *internal], &[name, kind], arguments)
        }
        Definition::Binding(Binding { source, destination, key, arguments }) => {
            let (Destination::Queue(target) | Destination::Exchange(target)) = destination;
            let to_exchange = matches!(destination, Destination::Exchange(_));
            (BINDING, [to_exchange, false, false], &[source, target, key], arguments)
        }
    };
    out.extend([what, pack_flags(flags)]);
    arguments.encode(out)?;
    names.iter().try_for_each(|name| put_short(out, "a name", name.as_bytes()))
}

pub(crate) fn definition(bytes: &[u8]) -> Decoded<Definition> {
    let reader = &mut Reader::new(bytes);
    let (what, flags, arguments) = (reader.u8()?, flags(reader)?, Table::decode(reader)?);
    let mut next_name = || Name::new(reader.short_str()?);
    let name = next_name()?;
    Ok(match (what, flags) {
        (QUEUE, [durable, auto_delete, exclusive]) => {
            Definition::Queue(QueueDeclaration { name, durable, exclusive, auto_delete, arguments })
        }
        (EXCHANGE, [durable, auto_delete, internal]) => Definition::Exchange(ExchangeDeclaration {
            name,
            kind: next_name()?,
            durable,
            auto_delete,
            internal,
            arguments,
        }),
        (BINDING, [to_exchange, ..]) => {
            let to = if to_exchange { Destination::Exchange } else { Destination::Queue };
            let (destination, key) = (to(next_name()?), next_name()?);
            Definition::Binding(Binding { source: name, destination, key, arguments })
        }
        _ => return Err(Malformed),
    })
}
