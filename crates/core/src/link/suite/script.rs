//! What the two ends say: a conversation that is valid in AMQP too.

use std::time::Duration;

use crate::{
    Message, Name, Properties, Table,
    access::Credentials,
    protocol::{
        Call, Capabilities, ConnectionEvent, ConnectionRequest, Consume, Event, Fault, Hello,
        Login, MethodId, Notice, QueueDeclaration, Reply, ReplyCode, Request, Verdict, Welcome,
    },
};

const CHANNEL: u16 = 1;
const CHANNEL_MAX: u16 = 8;
const QUEUE: Name = Name::from_static("jobs");
const CONSUMER: Name = Name::from_static("worker");

/// What the client says, and what the broker then answers.
pub(super) type Turn = (Vec<Request>, Vec<Event>);

/// A message whose body of `len` bytes depends on `number`.
fn message(number: u64, len: usize) -> Message {
    let headers = Some(Table::new().with("number", number.to_string()));
    let mut properties = Vec::new();
    let typed = Properties { headers, delivery_mode: Some(2), ..Properties::default() };
    typed.encode(&mut properties).expect("the header is short");
    let mut body = number.to_le_bytes().repeat(len.div_ceil(8));
    body.truncate(len);
    Message::new("", QUEUE, &properties, &body).expect("the names are short")
}

pub(super) fn publish(number: u64, len: usize) -> Request {
    Request::Publish { channel: CHANNEL, mandatory: true, message: message(number, len) }
}

pub(super) fn deliver(tag: u64, len: usize) -> Event {
    let (message, redelivered) = (message(tag, len), tag.is_multiple_of(2));
    Event::Deliver { channel: CHANNEL, consumer: CONSUMER, tag, redelivered, message }
}

fn settle(tag: u64, multiple: bool, verdict: Verdict) -> Request {
    Request::Settle { channel: CHANNEL, tag, multiple, verdict }
}

fn notice(notice: Notice) -> Event {
    Event::Notice { channel: CHANNEL, notice: Box::new(notice) }
}

fn answered(call: Call, reply: Reply) -> Turn {
    let reply = Event::Reply { channel: CHANNEL, reply: Box::new(reply) };
    (vec![Request::call(CHANNEL, call)], vec![reply])
}

fn done(call: Call) -> Turn {
    let reply = Reply::Done(call.method());
    answered(call, reply)
}

/// From a new link to a channel with confirms and a consumer.
pub(super) fn opening() -> Vec<Turn> {
    let (capabilities, channel_max) = (Capabilities::ALL, CHANNEL_MAX);
    let hello = Hello { product: "Fairlane".into(), version: "1.2.3".into(), capabilities };
    let credentials = Credentials::new("tester", "secret");
    let login = Login { credentials, connection_name: Some("suite".into()), capabilities };
    let open = ConnectionRequest::Open { virtual_host: Name::from_static("/"), channel_max };
    let arguments = Table::new().with("x-max-length", 100_000);
    let queue = QueueDeclaration { name: QUEUE, durable: true, arguments, ..Default::default() };
    let consume = Consume { queue: QUEUE, tag: CONSUMER, ..Default::default() };
    vec![
        (vec![], vec![ConnectionEvent::Hello(hello).into()]),
        (
            vec![ConnectionRequest::Login(login).into()],
            vec![ConnectionEvent::Welcome(Welcome { channel_max }).into()],
        ),
        (vec![open.into()], vec![ConnectionEvent::Opened.into()]),
        done(Call::OpenChannel),
        done(Call::SelectConfirms),
        done(Call::Qos { prefetch: 10, global: false }),
        answered(
            Call::DeclareQueue(queue),
            Reply::Queue { name: QUEUE, messages: 3, consumers: 0 },
        ),
        answered(Call::Consume(consume), Reply::Consuming(CONSUMER)),
    ]
}

/// Every kind of request and event, from after the [`opening`] to the closing handshake.
pub(super) fn working_day() -> Vec<Turn> {
    let lengths = || (1..).zip([0, 1, 100, 4096, 131_072, 131_073, 1 << 20, 16]);
    let minute = Duration::from_secs(60);
    let got = Reply::Got { tag: 9, redelivered: true, remaining: 2, message: message(9, 10) };
    let fault = Fault::new(ReplyCode::PRECONDITION_FAILED, "no such tag").during(MethodId::ACK);
    vec![
        (
            lengths().map(|(number, len)| publish(number, len)).collect(),
            vec![
                Event::Return { channel: CHANNEL, message: message(3, 100) },
                Event::Confirm { channel: CHANNEL, sequence: 7, multiple: true, accepted: true },
                Event::Confirm { channel: CHANNEL, sequence: 8, multiple: false, accepted: false },
                ConnectionEvent::Blocked("low on memory".into()).into(),
                ConnectionEvent::Unblocked.into(),
            ],
        ),
        (vec![], lengths().map(|(tag, len)| deliver(tag, len)).collect()),
        (
            vec![
                Request::Extend { channel: CHANNEL, tag: 1, by: minute },
                settle(2, true, Verdict::Ack),
                settle(3, false, Verdict::Fail),
                settle(4, false, Verdict::Return),
                settle(5, false, Verdict::Reject),
                settle(6, false, Verdict::Release),
                settle(7, false, Verdict::RetryAfter(minute)),
                settle(8, false, Verdict::RejectBecause("not an image".into())),
            ],
            vec![notice(Notice::Reclaim { consumer: CONSUMER, count: 2 })],
        ),
        answered(Call::Get { queue: QUEUE, auto_ack: false }, got),
        (
            vec![settle(99, false, Verdict::Ack)],
            vec![notice(Notice::Cancelled(CONSUMER)), notice(Notice::Closed(fault))],
        ),
        (
            vec![
                Request::call(CHANNEL, Call::CloseChannelOk),
                ConnectionRequest::Close(Fault::goodbye()).into(),
            ],
            vec![ConnectionEvent::CloseOk.into()],
        ),
    ]
}
