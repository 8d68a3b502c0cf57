//! What each event is in `amq-protocol`.

use fairlane_core::protocol::{ConnectionEvent, Event, MethodId, Notice, Reply};
use fastrand::Rng;

use super::{
    Case, close,
    generate::{self, name, short},
};
use crate::frames::method;

pub(super) fn all(rng: &mut Rng) -> Vec<Case<Event>> {
    let channel = rng.u16(1..);
    let groups = [plain_replies, replies, notices_and_confirms, messages, connection];
    groups.into_iter().flat_map(|group| group(rng, channel)).collect()
}

type Cases = Vec<Case<Event>>;

fn answer(channel: u16, reply: Reply) -> Event {
    Event::Reply { channel, reply: reply.into() }
}

fn plain_replies(_: &mut Rng, channel: u16) -> Cases {
    [
        (method!(channel::Open), method!(channel::OpenOk)),
        (method!(channel::Flow), method!(channel::FlowOk { active: true })),
        (method!(channel::Close), method!(channel::CloseOk)),
        (method!(access::Request), method!(access::RequestOk)),
        (method!(exchange::Declare), method!(exchange::DeclareOk)),
        (method!(exchange::Delete), method!(exchange::DeleteOk)),
        (method!(exchange::Bind), method!(exchange::BindOk)),
        (method!(exchange::Unbind), method!(exchange::UnbindOk)),
        (method!(queue::Bind), method!(queue::BindOk)),
        (method!(queue::Unbind), method!(queue::UnbindOk)),
        (method!(basic::Qos), method!(basic::QosOk)),
        (method!(basic::Recover), method!(basic::RecoverOk)),
        (method!(confirm::Select), method!(confirm::SelectOk)),
        (method!(tx::Select), method!(tx::SelectOk)),
        (method!(tx::Commit), method!(tx::CommitOk)),
        (method!(tx::Rollback), method!(tx::RollbackOk)),
    ]
    .map(|(call, reply)| {
        let call = MethodId { class: call.get_amqp_class_id(), method: call.get_amqp_method_id() };
        Case::new(answer(channel, Reply::Done(call)), channel, reply)
    })
    .into()
}

fn replies(rng: &mut Rng, channel: u16) -> Cases {
    let (name, message_count, consumer_count) = (name(rng), rng.u32(..), rng.u32(..));
    let queue =
        Reply::Queue { name: name.clone(), messages: message_count, consumers: consumer_count };
    [
        (queue, method!(queue::DeclareOk { queue: short(&name), message_count, consumer_count })),
        (Reply::Purged(message_count), method!(queue::PurgeOk { message_count })),
        (Reply::Deleted(message_count), method!(queue::DeleteOk { message_count })),
        (Reply::Consuming(name.clone()), method!(basic::ConsumeOk { consumer_tag: short(&name) })),
        (Reply::Cancelled(name.clone()), method!(basic::CancelOk { consumer_tag: short(&name) })),
        (Reply::Empty, method!(basic::GetEmpty)),
    ]
    .map(|(reply, method)| Case::new(answer(channel, reply), channel, method))
    .into()
}

fn notices_and_confirms(rng: &mut Rng, channel: u16) -> Cases {
    let (tag, fault, sequence, multiple) =
        (name(rng), generate::fault(rng), rng.u64(..), rng.bool());
    let notice = |notice: Notice| Event::Notice { channel, notice: notice.into() };
    let confirm = |accepted| Event::Confirm { channel, sequence, multiple, accepted };
    let cancel = method!(basic::Cancel { consumer_tag: short(&tag), nowait: true });
    [
        (notice(Notice::Closed(fault.clone())), close!(channel, fault)),
        (notice(Notice::Cancelled(tag)), cancel),
        (confirm(true), method!(basic::Ack { delivery_tag: sequence, multiple })),
        (confirm(false), method!(basic::Nack { delivery_tag: sequence, multiple })),
    ]
    .map(|(event, method)| Case::new(event, channel, method))
    .into()
}

fn messages(rng: &mut Rng, channel: u16) -> Cases {
    let (from, key, consumer) = (name(rng), name(rng), name(rng));
    let (tag, redelivered, remaining) = (rng.u64(..), rng.bool(), rng.u32(..));
    let (message, content) = generate::message(rng, channel, &from, &key);
    let deliver = method!(basic::Deliver {
        consumer_tag: short(&consumer),
        delivery_tag: tag,
        redelivered,
        exchange: short(&from),
        routing_key: short(&key),
    });
    let get_ok = method!(basic::GetOk {
        delivery_tag: tag,
        redelivered,
        message_count: remaining,
        exchange: short(&from),
        routing_key: short(&key),
    });
    let returned = method!(basic::Return {
        reply_code: 312,
        reply_text: "NO_ROUTE".into(),
        exchange: short(&from),
        routing_key: short(&key),
    });
    let got = Reply::Got { tag, redelivered, remaining, message: message.clone() };
    [
        (Event::Deliver { channel, consumer, tag, redelivered, message: message.clone() }, deliver),
        (answer(channel, got), get_ok),
        (Event::Return { channel, message }, returned),
    ]
    .map(|(event, method)| Case::new(event, channel, method).then(content.clone()))
    .into()
}

/// These end the conversation, so they come last.
fn connection(rng: &mut Rng, _: u16) -> Cases {
    let (why, fault) = (name(rng), generate::fault(rng));
    let blocked = method!(connection::Blocked { reason: short(&why) });
    [
        (ConnectionEvent::SecretUpdated, method!(connection::UpdateSecretOk)),
        (ConnectionEvent::Blocked(why.into()), blocked),
        (ConnectionEvent::Unblocked, method!(connection::Unblocked)),
        (ConnectionEvent::Close(fault.clone()), close!(connection, fault)),
        (ConnectionEvent::CloseOk, method!(connection::CloseOk)),
    ]
    .map(|(event, method)| Case::new(event.into(), 0, method))
    .into()
}
