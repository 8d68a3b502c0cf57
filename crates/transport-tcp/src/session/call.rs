//! Calls, to and from their methods.

use fairlane_core::{
    Name,
    encoding::EncodingError,
    protocol::{
        Binding, Call, ChannelNumber, Consume, Destination, ExchangeDeclaration, Fault,
        QueueDeclaration, ReplyCode,
    },
};

use super::{
    contract::RawMethod,
    fault::{Received, Unsendable, close_fields, fault},
};
use crate::wire::{
    Output, Text,
    method::{self as m, Method},
};

/// A call, and whether its reply is left out.
type Asked = (Call, bool);

pub(super) fn read(method: RawMethod<'_>) -> Received<Asked> {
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

pub(super) fn write(
    out: &mut Output,
    channel: ChannelNumber,
    call: &Call,
    no_wait: bool,
) -> Result<(), Unsendable> {
    if no_wait && is_always_answered(call) {
        return Err(Unsendable::NeedsReply(call.method()));
    }
    Ok(CallWriter { out, channel, no_wait }.write(call.clone())?)
}

/// Whether the call's method lacks a no-wait flag.
fn is_always_answered(call: &Call) -> bool {
    matches!(
        call.method(),
        m::ChannelOpen::ID
            | m::ChannelClose::ID
            | m::Flow::ID
            | m::AccessRequest::ID
            | m::QueueUnbind::ID
            | m::Qos::ID
            | m::Get::ID
            | m::TxSelect::ID
            | m::TxCommit::ID
            | m::TxRollback::ID
    )
}

/// Access tickets are a relic: every method carries this one.
const TICKET: u16 = 0;

struct CallWriter<'a> {
    out: &'a mut Output,
    channel: ChannelNumber,
    no_wait: bool,
}

type Written = Result<(), EncodingError>;

impl CallWriter<'_> {
    fn put<'m>(self, method: impl Method<'m>) -> Written {
        self.out.method(self.channel, method)
    }

    fn write(self, call: Call) -> Written {
        let (ticket, no_wait) = (TICKET, self.no_wait);
        match call {
            Call::OpenChannel => self.put(m::ChannelOpen { reserved: Text::default() }),
            Call::CloseChannel => {
                let (code, text, class, method) = close_fields(&Fault::goodbye());
                self.put(m::ChannelClose { code, text, class, method })
            }
            Call::CloseChannelOk => self.put(m::ChannelCloseOk {}),
            Call::Flow { active } => self.put(m::Flow { active }),
            Call::RequestAccess => self.put(m::AccessRequest { realm: Text::default(), flags: 0 }),
            Call::DeclareExchange(exchange) => self.declare_exchange(exchange, false),
            Call::CheckExchange(name) => {
                let kind = Name::from_static("direct");
                self.declare_exchange(
                    ExchangeDeclaration { name, kind, ..Default::default() },
                    true,
                )
            }
            Call::DeleteExchange { name, if_unused } => {
                self.put(m::ExchangeDelete { ticket, name, if_unused, no_wait })
            }
            Call::DeclareQueue(queue) => self.declare_queue(queue, false),
            Call::CheckQueue(name) => {
                self.declare_queue(QueueDeclaration { name, ..Default::default() }, true)
            }
            Call::PurgeQueue(name) => self.put(m::QueuePurge { ticket, name, no_wait }),
            Call::DeleteQueue { name, if_unused, if_empty } => {
                self.put(m::QueueDelete { ticket, name, if_unused, if_empty, no_wait })
            }
            Call::Bind(binding) => self.bind(binding),
            Call::Unbind(binding) => self.unbind(binding),
            Call::Qos { prefetch, global } => {
                self.put(m::Qos { prefetch_size: 0, prefetch, global })
            }
            Call::Consume(consume) => self.consume(consume),
            Call::Cancel(tag) => self.put(m::Cancel { tag, no_wait }),
            Call::Get { queue, auto_ack } => self.put(m::Get { ticket, queue, auto_ack }),
            Call::Recover if no_wait => self.put(m::RecoverAsync { requeue: true }),
            Call::Recover => self.put(m::Recover { requeue: true }),
            Call::SelectConfirms => self.put(m::ConfirmSelect { no_wait }),
            Call::SelectTransactions => self.put(m::TxSelect {}),
            Call::Commit => self.put(m::TxCommit {}),
            Call::Rollback => self.put(m::TxRollback {}),
        }
    }

    fn declare_exchange(self, exchange: ExchangeDeclaration, passive: bool) -> Written {
        let ExchangeDeclaration { name, kind, durable, auto_delete, internal, arguments } =
            exchange;
        let (ticket, no_wait) = (TICKET, self.no_wait);
        self.put(m::ExchangeDeclare {
            ticket,
            name,
            kind,
            passive,
            durable,
            auto_delete,
            internal,
            no_wait,
            arguments,
        })
    }

    fn declare_queue(self, queue: QueueDeclaration, passive: bool) -> Written {
        let QueueDeclaration { name, durable, exclusive, auto_delete, arguments } = queue;
        let (ticket, no_wait) = (TICKET, self.no_wait);
        self.put(m::QueueDeclare {
            ticket,
            name,
            passive,
            durable,
            exclusive,
            auto_delete,
            no_wait,
            arguments,
        })
    }

    fn consume(self, Consume { queue, tag, auto_ack, exclusive, arguments }: Consume) -> Written {
        let (ticket, no_local, no_wait) = (TICKET, false, self.no_wait);
        self.put(m::Consume {
            ticket,
            queue,
            tag,
            no_local,
            auto_ack,
            exclusive,
            no_wait,
            arguments,
        })
    }

    fn bind(self, Binding { source, destination, key, arguments }: Binding) -> Written {
        let (ticket, no_wait) = (TICKET, self.no_wait);
        match destination {
            Destination::Queue(destination) => {
                self.put(m::QueueBind { ticket, destination, source, key, no_wait, arguments })
            }
            Destination::Exchange(destination) => {
                self.put(m::ExchangeBind { ticket, destination, source, key, no_wait, arguments })
            }
        }
    }

    fn unbind(self, Binding { source, destination, key, arguments }: Binding) -> Written {
        let (ticket, no_wait) = (TICKET, self.no_wait);
        match destination {
            Destination::Queue(destination) => {
                self.put(m::QueueUnbind { ticket, destination, source, key, arguments })
            }
            Destination::Exchange(destination) => {
                self.put(m::ExchangeUnbind { ticket, destination, source, key, no_wait, arguments })
            }
        }
    }
}
