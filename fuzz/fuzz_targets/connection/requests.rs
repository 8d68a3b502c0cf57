//! Requests made from a fuzzer's bytes. Names come from short lists, so that requests meet.

use std::time::Duration;

use fairlane_core::{
    Message, Name, Properties, Table, Value,
    access::Secret,
    protocol::{
        Binding, Call, ConnectionRequest, Consume, Destination, ExchangeDeclaration, Fault, Login,
        QueueDeclaration, Request, Verdict,
    },
};
use libfuzzer_sys::arbitrary::{Result, Unstructured};

type Input<'a, 'b> = &'a mut Unstructured<'b>;

const NAMES: &str = "a b  c amq.topic amq.headers amq.rabbitmq.reply-to fairlane.orphans # *.a";
const KINDS: &str = "direct fanout topic headers x-delayed-message";
const KEYS: &str = "x-message-ttl x-expires x-max-length x-max-length-bytes x-overflow \
    x-dead-letter-exchange x-dead-letter-routing-key x-dead-letter-strategy x-max-priority \
    x-priority x-delivery-limit x-queue-type x-single-active-consumer x-ack-timeout \
    x-consumer-timeout x-dispatch x-delayed-retry-type x-delayed-retry-min x-delayed-retry-max \
    x-delayed-retry-backoff x-key-header x-key-concurrency x-delay x-delayed-type x-match x-death \
    x-delivery-count x-concurrency x-reports-starts alternate-exchange CC BCC a b";
const WORDS: &str = "a b  c quorum classic drop-head reject-publish reject-publish-dlx adaptive \
    fair all any failed returned exponential direct topic at-least-once 0 5 500";
const NUMBERS: &[i64] = &[0, 1, 2, 3, 10, 255, 1000, -1, 315_360_000_000, i64::MAX, i64::MIN];

fn word(input: Input, list: &'static str) -> Result<&'static str> {
    input.choose(&list.split(' ').collect::<Vec<_>>()).copied()
}

fn name(input: Input) -> Result<Name> {
    word(input, NAMES).map(Name::from_static)
}

fn duration(input: Input) -> Result<Duration> {
    Ok(Duration::from_millis(input.choose(NUMBERS)?.unsigned_abs()))
}

fn table(input: Input, depth: u8) -> Result<Table> {
    (0..input.int_in_range(0..=4)?)
        .map(|_| Ok((word(input, KEYS)?, value(input, depth)?)))
        .collect()
}

fn value(input: Input, depth: u8) -> Result<Value> {
    Ok(match input.int_in_range(0..=if depth < 2 { 7 } else { 5 })? {
        0 | 1 => Value::I64(*input.choose(NUMBERS)?),
        2 | 3 => word(input, WORDS)?.into(),
        4 => Value::Bool(input.arbitrary()?),
        5 => Value::Void,
        6 => Value::Array(vec![value(input, depth + 1)?]),
        _ => Value::Table(table(input, depth + 1)?),
    })
}

pub(crate) fn any(input: Input) -> Result<Request> {
    let channel = *input.choose(&[1, 1, 1, 1, 1, 2, 2, 3])?;
    let tag = |input: Input| input.int_in_range(0..=12);
    Ok(match input.int_in_range(0..=31)? {
        0..10 => {
            Request::Publish { channel, mandatory: input.arbitrary()?, message: message(input)? }
        }
        10..15 => {
            let (tag, multiple) = (tag(input)?, input.arbitrary()?);
            Request::Settle { channel, tag, multiple, verdict: verdict(input)? }
        }
        15 => Request::Extend { channel, tag: tag(input)?, by: duration(input)? },
        16 => connection(input)?.into(),
        kind => Request::Call { channel, no_wait: kind == 17, call: call(input)?.into() },
    })
}

fn message(input: Input) -> Result<Message> {
    let mut typed = Properties::default();
    for _ in 0..input.int_in_range(0..=3)? {
        match input.int_in_range(0..=5)? {
            0 => typed.headers = Some(table(input, 0)?),
            1 => typed.expiration = Some(word(input, WORDS)?.into()),
            2 => typed.priority = input.arbitrary()?,
            3 => typed.reply_to = Some(name(input)?.into()),
            4 => typed.user_id = Some("guest".into()),
            _ => typed.delivery_mode = Some(2),
        }
    }
    let mut properties = Vec::new();
    typed.encode(&mut properties).expect("the properties are short");
    let body = vec![0; *input.choose(&[0, 1, 1, 1, 5, 5, 300, 20_000])?];
    let exchange = if input.arbitrary()? { name(input)? } else { Name::default() };
    Ok(Message::new(exchange, name(input)?, &properties, &body).expect("the names are short"))
}

fn verdict(input: Input) -> Result<Verdict> {
    Ok(match input.int_in_range(0..=6)? {
        0 => Verdict::Ack,
        1 => Verdict::Fail,
        2 => Verdict::Return,
        3 => Verdict::Reject,
        4 => Verdict::Release,
        5 => Verdict::RetryAfter(duration(input)?),
        _ => Verdict::RejectBecause("a reason".into()),
    })
}

fn connection(input: Input) -> Result<ConnectionRequest> {
    let (credentials, connection_name, capabilities) = Default::default();
    Ok(match input.int_in_range(0..=4)? {
        0 => ConnectionRequest::Login(Login { credentials, connection_name, capabilities }),
        1 => {
            let virtual_host = Name::from_static(word(input, "/ a")?);
            ConnectionRequest::Open { virtual_host, channel_max: input.int_in_range(0..=3)? }
        }
        2 => ConnectionRequest::UpdateSecret(Secret::new(word(input, "guest a")?)),
        3 => ConnectionRequest::Close(Fault::goodbye()),
        _ => ConnectionRequest::CloseOk,
    })
}

fn call(input: Input) -> Result<Call> {
    let (name, flags) = (name(input)?, input.arbitrary::<u8>()?);
    let [a, b, c] = [1, 2, 4].map(|bit| flags & bit != 0);
    Ok(match input.int_in_range(0..=31)? {
        0..5 => Call::DeclareQueue(QueueDeclaration {
            name,
            durable: a,
            exclusive: b,
            auto_delete: c,
            arguments: table(input, 0)?,
        }),
        5..9 => Call::Consume(Consume {
            queue: name,
            tag: self::name(input)?,
            auto_ack: a,
            exclusive: b,
            arguments: table(input, 0)?,
        }),
        9..11 => Call::DeclareExchange(ExchangeDeclaration {
            name,
            kind: Name::from_static(word(input, KINDS)?),
            durable: a,
            auto_delete: b,
            internal: c,
            arguments: table(input, 0)?,
        }),
        11..14 => Call::Bind(binding(input, name, a)?),
        14 => Call::Unbind(binding(input, name, a)?),
        15 => Call::Qos { prefetch: input.int_in_range(0..=3)?, global: a },
        16 => Call::Get { queue: name, auto_ack: a },
        17 => Call::Cancel(name),
        18 => Call::CheckQueue(name),
        19 => Call::PurgeQueue(name),
        20 => Call::DeleteQueue { name, if_unused: a, if_empty: b },
        21 => Call::CheckExchange(name),
        22 => Call::DeleteExchange { name, if_unused: a },
        23 => Call::OpenChannel,
        24 => Call::CloseChannel,
        25 => Call::CloseChannelOk,
        26 => Call::Recover,
        27 => Call::SelectConfirms,
        28 => Call::SelectTransactions,
        29 => Call::Commit,
        30 => Call::Rollback,
        _ => Call::Flow { active: a },
    })
}

fn binding(input: Input, source: Name, to_exchange: bool) -> Result<Binding> {
    let destination = if to_exchange { Destination::Exchange } else { Destination::Queue };
    let destination = destination(name(input)?);
    Ok(Binding { source, destination, key: name(input)?, arguments: table(input, 0)? })
}
