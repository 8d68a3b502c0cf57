//! From a method to the call that it makes.

use fairlane_core::protocol::{
    Binding, Call, Consume, Destination, ExchangeDeclaration, QueueDeclaration, ReplyCode,
};

use crate::{
    session::{
        contract::RawMethod,
        fault::{Received, fault},
    },
    wire::method::{self as m, Method},
};

/// A call, and whether its reply is left out.
type Asked = (Call, bool);

pub(crate) fn read(method: RawMethod<'_>) -> Received<Asked> {
    match method.id.class {
        40 => read_exchange_call(method),
        50 => read_queue_call(method),
        60 => read_basic_call(method),
        _ => read_channel_call(method),
    }
}

fn read_channel_call(method: RawMethod<'_>) -> Received<Asked> {
    let call = match method.id {
        m::ChannelOpen::ID => method.decode().map(|m::ChannelOpen { .. }| Call::OpenChannel),
        m::ChannelClose::ID => method.decode().map(|m::ChannelClose { .. }| Call::CloseChannel),
        m::ChannelCloseOk::ID => method.decode().map(|m::ChannelCloseOk {}| Call::CloseChannelOk),
        m::Flow::ID => method.decode().map(|m::Flow { active }| Call::Flow { active }),
        m::AccessRequest::ID => method.decode().map(|m::AccessRequest { .. }| Call::RequestAccess),
        m::TxSelect::ID => method.decode().map(|m::TxSelect {}| Call::SelectTransactions),
        m::TxCommit::ID => method.decode().map(|m::TxCommit {}| Call::Commit),
        m::TxRollback::ID => method.decode().map(|m::TxRollback {}| Call::Rollback),
        m::ConfirmSelect::ID => {
            let m::ConfirmSelect { no_wait } = method.decode()?;
            return Ok((Call::SelectConfirms, no_wait));
        }
        _ => Err(method.invalid()),
    };
    Ok((call?, false))
}

fn read_exchange_call(method: RawMethod<'_>) -> Received<Asked> {
    Ok(match method.id {
        m::ExchangeDeclare::ID => match method.decode()? {
            m::ExchangeDeclare { name, passive: true, no_wait, .. } => {
                (Call::CheckExchange(name), no_wait)
            }
            m::ExchangeDeclare {
                name,
                kind,
                durable,
                auto_delete,
                internal,
                no_wait,
                arguments,
                ..
            } => {
                let declaration =
                    ExchangeDeclaration { name, kind, durable, auto_delete, internal, arguments };
                (Call::DeclareExchange(declaration), no_wait)
            }
        },
        m::ExchangeDelete::ID => {
            let m::ExchangeDelete { name, if_unused, no_wait, .. } = method.decode()?;
            (Call::DeleteExchange { name, if_unused }, no_wait)
        }
        m::ExchangeBind::ID => {
            let m::ExchangeBind { destination, source, key, no_wait, arguments, .. } =
                method.decode()?;
            let destination = Destination::Exchange(destination);
            (Call::Bind(Binding { source, destination, key, arguments }), no_wait)
        }
        m::ExchangeUnbind::ID => {
            let m::ExchangeUnbind { destination, source, key, no_wait, arguments, .. } =
                method.decode()?;
            let destination = Destination::Exchange(destination);
            (Call::Unbind(Binding { source, destination, key, arguments }), no_wait)
        }
        _ => return Err(method.invalid()),
    })
}

fn read_queue_call(method: RawMethod<'_>) -> Received<Asked> {
    Ok(match method.id {
        m::QueueDeclare::ID => match method.decode()? {
            m::QueueDeclare { name, passive: true, no_wait, .. } => {
                (Call::CheckQueue(name), no_wait)
            }
            m::QueueDeclare {
                name, durable, exclusive, auto_delete, no_wait, arguments, ..
            } => {
                let queue = QueueDeclaration { name, durable, exclusive, auto_delete, arguments };
                (Call::DeclareQueue(queue), no_wait)
            }
        },
        m::QueuePurge::ID => {
            let m::QueuePurge { name, no_wait, .. } = method.decode()?;
            (Call::PurgeQueue(name), no_wait)
        }
        m::QueueDelete::ID => {
            let m::QueueDelete { name, if_unused, if_empty, no_wait, .. } = method.decode()?;
            (Call::DeleteQueue { name, if_unused, if_empty }, no_wait)
        }
        m::QueueBind::ID => {
            let m::QueueBind { destination, source, key, no_wait, arguments, .. } =
                method.decode()?;
            let destination = Destination::Queue(destination);
            (Call::Bind(Binding { source, destination, key, arguments }), no_wait)
        }
        m::QueueUnbind::ID => {
            let m::QueueUnbind { destination, source, key, arguments, .. } = method.decode()?;
            let destination = Destination::Queue(destination);
            (Call::Unbind(Binding { source, destination, key, arguments }), false)
        }
        _ => return Err(method.invalid()),
    })
}

fn read_basic_call(method: RawMethod<'_>) -> Received<Asked> {
    let not_implemented = |what| Err(fault(ReplyCode::NOT_IMPLEMENTED, method.id, what));
    Ok(match method.id {
        m::Qos::ID => match method.decode()? {
            m::Qos { prefetch_size: 0, prefetch, global } => {
                (Call::Qos { prefetch, global }, false)
            }
            m::Qos { .. } => return not_implemented("prefetch_size!=0"),
        },
        m::Consume::ID => {
            let m::Consume { queue, tag, auto_ack, exclusive, no_wait, arguments, .. } =
                method.decode()?;
            (Call::Consume(Consume { queue, tag, auto_ack, exclusive, arguments }), no_wait)
        }
        m::Cancel::ID => {
            let m::Cancel { tag, no_wait } = method.decode()?;
            (Call::Cancel(tag), no_wait)
        }
        m::Get::ID => {
            let m::Get { queue, auto_ack, .. } = method.decode()?;
            (Call::Get { queue, auto_ack }, false)
        }
        // The two differ only in whether they are answered.
        m::Recover::ID | m::RecoverAsync::ID => match method.decode()? {
            m::Recover { requeue: true } => (Call::Recover, method.id == m::RecoverAsync::ID),
            m::Recover { requeue: false } => return not_implemented("requeue=false"),
        },
        _ => return Err(method.invalid()),
    })
}
