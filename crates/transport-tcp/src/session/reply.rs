//! Replies and notices, to and from their methods.

use fairlane_core::protocol::{ChannelNumber, Event, MethodId, Notice, Reply, Terms};

use super::{
    contract::{RawMethod, State},
    fault::{Received, Unsendable, close_fields, reason},
};
use crate::wire::{
    Output, Text,
    method::{self as m, Method},
};

/// Pairs each call that is answered by [`Reply::Done`] with the method that answers it.
macro_rules! plain_replies {
    ($($call:ident => $reply:ident { $($field:ident: $value:expr),* },)*) => {
        fn write_done(
            out: &mut Output,
            channel: ChannelNumber,
            call: MethodId,
        ) -> Result<(), Unsendable> {
            match call {
                $(m::$call::ID => Ok(out.method(channel, m::$reply { $($field: $value),* })?),)*
                _ => Err(Unsendable::NoPlainReply(call)),
            }
        }

        fn read_done(method: RawMethod<'_>) -> Received<MethodId> {
            match method.id {
                $(m::$reply::ID => method.decode().map(|m::$reply { .. }| m::$call::ID),)*
                _ => Err(method.invalid()),
            }
        }
    };
}

plain_replies! {
    ChannelOpen => ChannelOpenOk { reserved: Vec::new() },
    Flow => FlowOk { active: true },
    ChannelClose => ChannelCloseOk {},
    AccessRequest => AccessRequestOk { ticket: 1 },
    ExchangeDeclare => ExchangeDeclareOk {},
    ExchangeDelete => ExchangeDeleteOk {},
    ExchangeBind => ExchangeBindOk {},
    ExchangeUnbind => ExchangeUnbindOk {},
    QueueBind => QueueBindOk {},
    QueueUnbind => QueueUnbindOk {},
    Qos => QosOk {},
    Recover => RecoverOk {},
    ConfirmSelect => ConfirmSelectOk {},
    TxSelect => TxSelectOk {},
    TxCommit => TxCommitOk {},
    TxRollback => TxRollbackOk {},
}

pub(super) fn write_reply(
    out: &mut Output,
    channel: ChannelNumber,
    reply: &Reply,
    state: &State,
) -> Result<(), Unsendable> {
    Ok(match *reply {
        Reply::Done(call) => return write_done(out, channel, call),
        Reply::Queue { ref name, messages, consumers } => {
            out.method(channel, m::QueueDeclareOk { name: name.clone(), messages, consumers })
        }
        Reply::Purged(messages) => out.method(channel, m::QueuePurgeOk { messages }),
        Reply::Deleted(messages) => out.method(channel, m::QueueDeleteOk { messages }),
        Reply::Consuming(ref tag) => out.method(channel, m::ConsumeOk { tag: tag.clone() }),
        Reply::Cancelled(ref tag) => out.method(channel, m::CancelOk { tag: tag.clone() }),
        Reply::Got { tag, redelivered, remaining, ref message } => {
            let announce = |exchange, key| m::GetOk { tag, redelivered, exchange, key, remaining };
            out.message(channel, message, state.frame_max, announce)
        }
        Reply::Empty => out.method(channel, m::GetEmpty { reserved: Text::default() }),
    }?)
}

/// Leaves out the notices that the client would not understand: it can do without them.
pub(super) fn write_notice(
    out: &mut Output,
    channel: ChannelNumber,
    notice: &Notice,
    state: &State,
) -> Result<(), Unsendable> {
    Ok(match notice.clone() {
        Notice::Closed(fault) => {
            let (code, text, class, method) = close_fields(&fault);
            out.method(channel, m::ChannelClose { code, text, class, method })
        }
        Notice::Cancelled(tag) => out.method(channel, m::Cancel { tag, no_wait: true }),
        _ if !state.has_extensions() => Ok(()),
        Notice::Terms { consumer, terms } => {
            let Terms { timeout, delivery_limit, dead_letters, backs_off } = terms;
            let terms = m::Terms { consumer, timeout, delivery_limit, dead_letters, backs_off };
            out.method(channel, terms)
        }
        Notice::Reclaim { consumer, count } => out.method(channel, m::Reclaim { consumer, count }),
    }?)
}

/// Reads a notice, or a reply that has no content.
pub(super) fn read(
    channel: ChannelNumber,
    method: RawMethod<'_>,
    state: &State,
) -> Received<Event> {
    let notice = match method.id {
        m::ChannelClose::ID => {
            let m::ChannelClose { code, text, class, method } = method.decode()?;
            Notice::Closed(reason(code, text, class, method))
        }
        m::Cancel::ID => method.decode().map(|m::Cancel { tag, .. }| Notice::Cancelled(tag))?,
        m::Terms::ID if state.has_extensions() => {
            let m::Terms { consumer, timeout, delivery_limit, dead_letters, backs_off } =
                method.decode()?;
            let terms = Terms { timeout, delivery_limit, dead_letters, backs_off };
            Notice::Terms { consumer, terms }
        }
        m::Reclaim::ID if state.has_extensions() => {
            let m::Reclaim { consumer, count } = method.decode()?;
            Notice::Reclaim { consumer, count }
        }
        _ => return Ok(Event::Reply { channel, reply: Box::new(read_reply(method)?) }),
    };
    Ok(Event::Notice { channel, notice: Box::new(notice) })
}

fn read_reply(method: RawMethod<'_>) -> Received<Reply> {
    match method.id {
        m::QueueDeclareOk::ID => {
            let m::QueueDeclareOk { name, messages, consumers } = method.decode()?;
            Ok(Reply::Queue { name, messages, consumers })
        }
        m::QueuePurgeOk::ID => {
            method.decode().map(|ok: m::QueuePurgeOk| Reply::Purged(ok.messages))
        }
        m::QueueDeleteOk::ID => {
            method.decode().map(|ok: m::QueueDeleteOk| Reply::Deleted(ok.messages))
        }
        m::ConsumeOk::ID => method.decode().map(|m::ConsumeOk { tag }| Reply::Consuming(tag)),
        m::CancelOk::ID => method.decode().map(|m::CancelOk { tag }| Reply::Cancelled(tag)),
        m::GetEmpty::ID => method.decode().map(|m::GetEmpty { .. }| Reply::Empty),
        _ => read_done(method).map(Reply::Done),
    }
}
