//! From a call to the method that makes it.

use fairlane_core::{
    Name,
    encoding::EncodingError,
    protocol::{
        Binding, Call, ChannelNumber, Consume, Destination, ExchangeDeclaration, Fault,
        QueueDeclaration,
    },
};

use crate::{
    session::fault::{Unsendable, close_fields},
    wire::{
        Output, Text,
        method::{self as m, Method},
    },
};

pub(crate) fn write(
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
