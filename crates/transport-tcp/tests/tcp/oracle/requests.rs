//! What each request is in `amq-protocol`.

use fairlane_core::{
    access::Secret,
    protocol::{
        Binding, Call, ConnectionRequest, Consume, Destination, ExchangeDeclaration, Fault,
        QueueDeclaration, Request, Verdict,
    },
};
use fastrand::Rng;

use super::{
    Case,
    generate::{self, name, short, table},
};
use crate::frames::method;

pub(super) fn all(rng: &mut Rng) -> Vec<Case<Request>> {
    let channel = rng.u16(1..);
    let groups = [channel_calls, exchange_calls, queue_calls, bindings, basic_calls];
    let mut cases = Vec::new();
    for group in groups {
        let no_wait = rng.bool();
        cases.extend(group(rng, no_wait).into_iter().map(|(call, no_wait, method)| {
            Case::new(Request::Call { channel, no_wait, call: call.into() }, channel, method)
        }));
    }
    cases.extend(settlements(rng, channel));
    cases.push(publish(rng, channel));
    cases.extend(connection(rng));
    cases
}

type Calls = Vec<(Call, bool, amq_protocol::protocol::AMQPClass)>;

fn channel_calls(rng: &mut Rng, nowait: bool) -> Calls {
    let (active, reply_text) = (rng.bool(), Fault::goodbye().text.into());
    vec![
        (Call::OpenChannel, false, method!(channel::Open)),
        (Call::Flow { active }, false, method!(channel::Flow { active })),
        (Call::CloseChannel, false, method!(channel::Close { reply_code: 200, reply_text })),
        (Call::CloseChannelOk, false, method!(channel::CloseOk)),
        (Call::RequestAccess, false, method!(access::Request)),
        (Call::SelectConfirms, nowait, method!(confirm::Select { nowait })),
        (Call::SelectTransactions, false, method!(tx::Select)),
        (Call::Commit, false, method!(tx::Commit)),
        (Call::Rollback, false, method!(tx::Rollback)),
    ]
}

fn exchange_calls(rng: &mut Rng, nowait: bool) -> Calls {
    let (name, kind, (ours, arguments)) = (name(rng), name(rng), table(rng, 1));
    let [durable, auto_delete, internal, if_unused] = [(); 4].map(|()| rng.bool());
    let declare = method!(exchange::Declare {
        exchange: short(&name),
        kind: short(&kind),
        durable,
        auto_delete,
        internal,
        nowait,
        arguments
    });
    let check = method!(exchange::Declare {
        exchange: short(&name),
        kind: "direct".into(),
        passive: true,
        nowait
    });
    let delete = method!(exchange::Delete { exchange: short(&name), if_unused, nowait });
    let exchange = ExchangeDeclaration {
        name: name.clone(),
        kind,
        durable,
        auto_delete,
        internal,
        arguments: ours,
    };
    vec![
        (Call::DeclareExchange(exchange), nowait, declare),
        (Call::CheckExchange(name.clone()), nowait, check),
        (Call::DeleteExchange { name, if_unused }, nowait, delete),
    ]
}

fn queue_calls(rng: &mut Rng, nowait: bool) -> Calls {
    let (name, (ours, arguments)) = (name(rng), table(rng, 1));
    let [durable, exclusive, auto_delete, if_unused, if_empty] = [(); 5].map(|()| rng.bool());
    let declare = method!(queue::Declare {
        queue: short(&name),
        durable,
        exclusive,
        auto_delete,
        nowait,
        arguments
    });
    let check = method!(queue::Declare { queue: short(&name), passive: true, nowait });
    let purge = method!(queue::Purge { queue: short(&name), nowait });
    let delete = method!(queue::Delete { queue: short(&name), if_unused, if_empty, nowait });
    let queue =
        QueueDeclaration { name: name.clone(), durable, exclusive, auto_delete, arguments: ours };
    vec![
        (Call::DeclareQueue(queue), nowait, declare),
        (Call::CheckQueue(name.clone()), nowait, check),
        (Call::PurgeQueue(name.clone()), nowait, purge),
        (Call::DeleteQueue { name, if_unused, if_empty }, nowait, delete),
    ]
}

fn bindings(rng: &mut Rng, nowait: bool) -> Calls {
    let (from, to, key, (ours, theirs)) = (name(rng), name(rng), name(rng), table(rng, 1));
    let binding = |destination: fn(_) -> _| Binding {
        source: from.clone(),
        destination: destination(to.clone()),
        key: key.clone(),
        arguments: ours.clone(),
    };
    macro_rules! route {
        ($class:ident :: $name:ident, $to:ident, $from:ident $(, $nowait:ident)?) => {
            method!($class::$name {
                $to: short(&to), $from: short(&from), routing_key: short(&key),
                arguments: theirs.clone() $(, $nowait)?
            })
        };
    }
    let (queue, exchange) = (binding(Destination::Queue), binding(Destination::Exchange));
    vec![
        (Call::Bind(queue.clone()), nowait, route!(queue::Bind, queue, exchange, nowait)),
        (Call::Unbind(queue), false, route!(queue::Unbind, queue, exchange)),
        (Call::Bind(exchange.clone()), nowait, route!(exchange::Bind, destination, source, nowait)),
        (Call::Unbind(exchange), nowait, route!(exchange::Unbind, destination, source, nowait)),
    ]
}

fn basic_calls(rng: &mut Rng, nowait: bool) -> Calls {
    let (queue, tag, (ours, arguments)) = (name(rng), name(rng), table(rng, 1));
    let (prefetch, [global, auto_ack, exclusive]) = (rng.u16(..), [(); 3].map(|()| rng.bool()));
    let consume = method!(basic::Consume {
        queue: short(&queue),
        consumer_tag: short(&tag),
        no_ack: auto_ack,
        exclusive,
        nowait,
        arguments
    });
    let cancel = method!(basic::Cancel { consumer_tag: short(&tag), nowait });
    let get = method!(basic::Get { queue: short(&queue), no_ack: auto_ack });
    let consumer =
        Consume { queue: queue.clone(), tag: tag.clone(), auto_ack, exclusive, arguments: ours };
    vec![
        (
            Call::Qos { prefetch, global },
            false,
            method!(basic::Qos { prefetch_count: prefetch, global }),
        ),
        (Call::Consume(consumer), nowait, consume),
        (Call::Cancel(tag), nowait, cancel),
        (Call::Get { queue, auto_ack }, false, get),
        (Call::Recover, false, method!(basic::Recover { requeue: true })),
        (Call::Recover, true, method!(basic::RecoverAsync { requeue: true })),
    ]
}

fn settlements(rng: &mut Rng, channel: u16) -> [Case<Request>; 5] {
    let (delivery_tag, multiple) = (rng.u64(..), rng.bool());
    [
        (Verdict::Ack, multiple, method!(basic::Ack { delivery_tag, multiple })),
        (Verdict::Fail, false, method!(basic::Reject { delivery_tag, requeue: true })),
        (Verdict::Return, multiple, method!(basic::Nack { delivery_tag, multiple, requeue: true })),
        (Verdict::Reject, false, method!(basic::Reject { delivery_tag })),
        (Verdict::Reject, true, method!(basic::Nack { delivery_tag, multiple: true })),
    ]
    .map(|(verdict, multiple, method)| {
        Case::new(
            Request::Settle { channel, tag: delivery_tag, multiple, verdict },
            channel,
            method,
        )
    })
}

fn publish(rng: &mut Rng, channel: u16) -> Case<Request> {
    let (exchange, key, mandatory) = (name(rng), name(rng), rng.bool());
    let (message, content) = generate::message(rng, channel, &exchange, &key);
    let method =
        method!(basic::Publish { exchange: short(&exchange), routing_key: short(&key), mandatory });
    Case::new(Request::Publish { channel, mandatory, message }, channel, method).then(content)
}

/// These end the conversation, so they come last.
fn connection(rng: &mut Rng) -> [Case<Request>; 3] {
    let (secret, fault) = (name(rng), generate::fault(rng));
    let update = method!(connection::UpdateSecret { new_secret: secret.as_str().into() });
    let close = super::close!(connection, fault);
    [
        (ConnectionRequest::UpdateSecret(Secret::new(secret)), update),
        (ConnectionRequest::Close(fault), close),
        (ConnectionRequest::CloseOk, method!(connection::CloseOk)),
    ]
    .map(|(request, method)| Case::new(request.into(), 0, method))
}
