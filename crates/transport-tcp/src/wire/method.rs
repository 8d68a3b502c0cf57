//! Every method, in one table: its class id, its method id and its fields in wire order.
//!
//! `connection.secure` and its answer are absent, because no supported login has a second step.

use std::time::Duration;

use fairlane_core::{Name, Table, encoding::EncodingError, protocol::MethodId};

use super::field::{Field, FieldReader, FieldWriter, Text};

/// A method's number and the wire form of its fields.
pub(crate) trait Method<'a>: Sized {
    const ID: MethodId;

    /// Reads exactly the bytes that follow the id.
    fn decode(fields: &'a [u8]) -> Result<Self, EncodingError>;

    /// Appends the bytes that follow the id.
    fn encode(&self, out: &mut Vec<u8>) -> Result<(), EncodingError>;
}

macro_rules! methods {
    ($($name:ident $(<$borrow:lifetime>)? ($class:expr, $method:literal) {
        $($field:ident: $type:ty),* $(,)?
    })*) => {$(
        pub(crate) struct $name $(<$borrow>)? {
            $(pub(crate) $field: $type,)*
        }

        #[allow(unused_mut, unused_variables, reason = "some methods have no fields")]
        impl<'a> Method<'a> for $name $(<$borrow>)? {
            const ID: MethodId = MethodId { class: $class, method: $method };

            #[inline]
            fn decode(fields: &'a [u8]) -> Result<Self, EncodingError> {
                let mut fields = FieldReader::new(fields);
                let method = Self { $($field: Field::read(&mut fields)?,)* };
                fields.bytes().finish().map(|()| method)
            }

            #[inline]
            fn encode(&self, out: &mut Vec<u8>) -> Result<(), EncodingError> {
                let mut fields = FieldWriter::new(out);
                $(self.$field.write(&mut fields)?;)*
                Ok(())
            }
        }
    )*};
}

/// The class of Fairlane's own methods.
pub(crate) const EXTENSION: u16 = 0xFA1E;

methods! {
    Start (10, 10) {
        major: u8, minor: u8, properties: Table, mechanisms: Vec<u8>, locales: Vec<u8>,
    }
    StartOk (10, 11) { properties: Table, mechanism: Name, response: Vec<u8>, locale: Name }
    Tune (10, 30) { channel_max: u16, frame_max: u32, heartbeat: u16 }
    TuneOk (10, 31) { channel_max: u16, frame_max: u32, heartbeat: u16 }
    Open (10, 40) { virtual_host: Name, reserved: Text, insist: bool }
    OpenOk (10, 41) { reserved: Text }
    Close (10, 50) { code: u16, text: Text, class: u16, method: u16 }
    CloseOk (10, 51) {}
    Blocked (10, 60) { reason: Text }
    Unblocked (10, 61) {}
    UpdateSecret (10, 70) { secret: Vec<u8>, reason: Text }
    UpdateSecretOk (10, 71) {}

    ChannelOpen (20, 10) { reserved: Text }
    ChannelOpenOk (20, 11) { reserved: Vec<u8> }
    Flow (20, 20) { active: bool }
    FlowOk (20, 21) { active: bool }
    ChannelClose (20, 40) { code: u16, text: Text, class: u16, method: u16 }
    ChannelCloseOk (20, 41) {}

    AccessRequest (30, 10) { realm: Text, flags: u8 }
    AccessRequestOk (30, 11) { ticket: u16 }

    ExchangeDeclare (40, 10) {
        ticket: u16, name: Name, kind: Name, passive: bool, durable: bool, auto_delete: bool,
        internal: bool, no_wait: bool, arguments: Table,
    }
    ExchangeDeclareOk (40, 11) {}
    ExchangeDelete (40, 20) { ticket: u16, name: Name, if_unused: bool, no_wait: bool }
    ExchangeDeleteOk (40, 21) {}
    ExchangeBind (40, 30) {
        ticket: u16, destination: Name, source: Name, key: Name, no_wait: bool, arguments: Table,
    }
    ExchangeBindOk (40, 31) {}
    ExchangeUnbind (40, 40) {
        ticket: u16, destination: Name, source: Name, key: Name, no_wait: bool, arguments: Table,
    }
    ExchangeUnbindOk (40, 51) {}

    QueueDeclare (50, 10) {
        ticket: u16, name: Name, passive: bool, durable: bool, exclusive: bool, auto_delete: bool,
        no_wait: bool, arguments: Table,
    }
    QueueDeclareOk (50, 11) { name: Name, messages: u32, consumers: u32 }
    QueueBind (50, 20) {
        ticket: u16, destination: Name, source: Name, key: Name, no_wait: bool, arguments: Table,
    }
    QueueBindOk (50, 21) {}
    QueuePurge (50, 30) { ticket: u16, name: Name, no_wait: bool }
    QueuePurgeOk (50, 31) { messages: u32 }
    QueueDelete (50, 40) { ticket: u16, name: Name, if_unused: bool, if_empty: bool, no_wait: bool }
    QueueDeleteOk (50, 41) { messages: u32 }
    QueueUnbind (50, 50) { ticket: u16, destination: Name, source: Name, key: Name, arguments: Table }
    QueueUnbindOk (50, 51) {}

    Qos (60, 10) { prefetch_size: u32, prefetch: u16, global: bool }
    QosOk (60, 11) {}
    Consume (60, 20) {
        ticket: u16, queue: Name, tag: Name, no_local: bool, auto_ack: bool, exclusive: bool,
        no_wait: bool, arguments: Table,
    }
    ConsumeOk (60, 21) { tag: Name }
    Cancel (60, 30) { tag: Name, no_wait: bool }
    CancelOk (60, 31) { tag: Name }
    Publish<'a> (60, 40) {
        ticket: u16, exchange: &'a [u8], key: &'a [u8], mandatory: bool, immediate: bool,
    }
    Return<'a> (60, 50) { code: u16, text: &'a [u8], exchange: &'a [u8], key: &'a [u8] }
    Deliver<'a> (60, 60) {
        consumer: &'a [u8], tag: u64, redelivered: bool, exchange: &'a [u8], key: &'a [u8],
    }
    Get (60, 70) { ticket: u16, queue: Name, auto_ack: bool }
    GetOk<'a> (60, 71) {
        tag: u64, redelivered: bool, exchange: &'a [u8], key: &'a [u8], remaining: u32,
    }
    GetEmpty (60, 72) { reserved: Text }
    Ack (60, 80) { tag: u64, multiple: bool }
    Reject (60, 90) { tag: u64, requeue: bool }
    RecoverAsync (60, 100) { requeue: bool }
    Recover (60, 110) { requeue: bool }
    RecoverOk (60, 111) {}
    Nack (60, 120) { tag: u64, multiple: bool, requeue: bool }

    ConfirmSelect (85, 10) { no_wait: bool }
    ConfirmSelectOk (85, 11) {}

    TxSelect (90, 10) {}
    TxSelectOk (90, 11) {}
    TxCommit (90, 20) {}
    TxCommitOk (90, 21) {}
    TxRollback (90, 30) {}
    TxRollbackOk (90, 31) {}

    Release (EXTENSION, 10) { tag: u64, multiple: bool }
    RetryAfter (EXTENSION, 20) { tag: u64, multiple: bool, delay: Duration }
    RejectBecause (EXTENSION, 30) { tag: u64, multiple: bool, reason: Vec<u8> }
    Extend (EXTENSION, 40) { tag: u64, by: Duration }
    Terms (EXTENSION, 50) {
        consumer: Name, timeout: Option<Duration>, delivery_limit: Option<u32>, dead_letters: bool,
        backs_off: bool,
    }
    Reclaim (EXTENSION, 60) { consumer: Name, count: u32 }
}
