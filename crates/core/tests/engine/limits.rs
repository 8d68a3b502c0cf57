//! Each limit admits what it says and refuses one more; each permission is needed.

use std::sync::Arc;

use fairlane_core::{
    Table, Value,
    access::{Access, Permissions},
    engine::{Config, ConnectionStatus, Limits, Session},
    protocol::{
        Call, Consume, ExchangeDeclaration, ReplyCode, Request, Verdict,
        arguments::{CONSUMER_TIMEOUT, DEAD_LETTER_QUEUE},
    },
};

use crate::rig::{Rig, bind_with, declaration, message, ms, name, to_dead, with_header};

fn publish(body_len: usize, header: Value) -> Request {
    let message = message("jobs", "x".repeat(body_len), &with_header("header", header));
    Request::Publish { channel: 1, mandatory: false, message }
}

fn exchange(exchange: &str) -> Call {
    let declaration =
        ExchangeDeclaration { name: name(exchange), kind: name("topic"), ..Default::default() };
    Call::DeclareExchange(declaration)
}

fn bind(key: &str) -> Call {
    bind_with("amq.topic", key, Table::new())
}

fn consume() -> Call {
    Call::Consume(Consume { queue: name("jobs"), ..Consume::default() })
}

/// Under `set`, the first `admitted` requests pass and the next is refused in these `words`.
#[track_caller]
fn check(set: fn(&mut Limits), request: impl Fn(usize) -> Request, admitted: usize, words: &str) {
    let mut config = Config::default();
    set(&mut config.limits);
    let mut rig = Rig::with_config(config, Table::new());
    let fault = (0..=admitted).find_map(|index| {
        rig.send(rig.admin, request(index));
        Some((index, rig.answers(rig.admin).pop()?.err()?))
    });
    let (index, fault) = fault.expect("a refusal");
    assert!(index == admitted && fault.text.contains(words), "request {index} met {fault}");
}

#[test]
fn every_limit_refuses_the_first_request_past_it() {
    let call = |call| Request::call(1, call);
    let nested = |depth| (0..depth).fold(Value::Void, |inner, _| Value::Array(vec![inner]));
    check(|it| it.message_size = 2, |n| publish(n, Value::Void), 3, "max size 2");
    check(|it| it.header_depth = 3, |n| publish(0, nested(n)), 3, "limit is 3");
    check(|it| it.queues = 4, |n| call(declaration(&n.to_string(), Table::new())), 2, "4 queues");
    check(|it| it.exchanges = 2, |n| call(exchange(&n.to_string())), 2, "2 exchanges");
    check(|it| it.bindings = 2, |n| call(bind(&n.to_string())), 2, "2 bindings");
    check(|it| it.consumers = 2, |_| call(consume()), 2, "2 consumers");
    check(|it| it.channels = 3, |n| Request::call(2 + n as u16, Call::OpenChannel), 2, "3 in all");
    check(
        |it| it.channels_per_connection = 2,
        |n| Request::call(2 + n as u16, Call::OpenChannel),
        1,
        "2 channels",
    );
    let padded =
        |n: usize| call(declaration(&n.to_string(), Table::new().with("pad", "x".repeat(1000))));
    check(|it| it.argument_bytes = 2500, padded, 2, "2500 bytes of arguments");
    // Each takes one byte on the wire, and far more in memory.
    let sparse = |n: usize| {
        let arguments = Table::new().with("pad", vec![Value::Void; 1000]);
        call(bind_with("amq.match", &n.to_string(), arguments))
    };
    check(|it| it.argument_bytes = 1500 * size_of::<Value>(), sparse, 1, "bytes of arguments");
    let wordy = |n: usize| call(bind(&format!("{n}{}", ".".repeat(250))));
    check(|it| it.argument_bytes = 20_000, wordy, 1, "20000 bytes of arguments");
    let in_transaction =
        |n| if n == 0 { call(Call::SelectTransactions) } else { publish(1000, Value::Void) };
    check(|it| it.transaction_bytes = 2500, in_transaction, 3, "2500 bytes in open transactions");
}

#[test]
fn a_connection_that_asks_and_never_reads_is_flooded_until_it_does() {
    let mut rig = Rig::new(Table::new());
    let requests = (0..40_000).map(|_| Request::call(1, Call::RequestAccess));
    rig.engine.handle(rig.now(), rig.admin, requests);
    assert_eq!(rig.engine.status(rig.admin), ConnectionStatus::Flooded);
    assert_eq!(rig.answers(rig.admin).len(), 40_000);
    assert_eq!(rig.engine.status(rig.admin), ConnectionStatus::Open);
}

#[test]
fn a_channel_with_too_many_overdue_deliveries_cannot_ask_for_more() {
    let get = Call::Get { queue: name("jobs"), auto_ack: false };
    for ask in [get, consume()] {
        let mut rig = Rig::new(Table::new().with(CONSUMER_TIMEOUT, 1));
        let worker = rig.worker(0);
        rig.publish_at_once(0..(1 << 16) + 1);
        let jobs = rig.jobs(worker);
        rig.advance(ms(1));
        jobs[..2].iter().for_each(|job| rig.settle(job, Verdict::Ack));
        rig.call(rig.admin, Call::PurgeQueue(name("jobs"))).unwrap();
        rig.publish(["one more"]);
        rig.call(worker, ask.clone()).unwrap();
        rig.advance(ms(1));
        let fault = rig.call(worker, ask).unwrap_err();
        assert!(fault.text.contains("65536 overdue deliveries"), "{fault}");
    }
}

struct AllBut(Access, &'static str);

impl Permissions for AllBut {
    fn allows(&self, access: Access, resource: &str) -> bool {
        (access, resource) != (self.0, self.1)
    }
}

#[test]
fn each_operation_needs_the_permission_that_rabbitmq_asks_for() {
    let call = |call| Request::call(1, call);
    let arguments = Table::new().with(DEAD_LETTER_QUEUE, "dead");
    let burying = Call::Consume(Consume { queue: name("jobs"), arguments, ..Consume::default() });
    let cases = [
        (Access::Configure, "new", call(declaration("new", Table::new()))),
        (
            Access::Configure,
            "jobs",
            call(Call::DeleteQueue { name: name("jobs"), if_unused: false, if_empty: false }),
        ),
        (Access::Configure, "new", call(exchange("new"))),
        (
            Access::Configure,
            "new",
            call(Call::DeleteExchange { name: name("new"), if_unused: false }),
        ),
        (Access::Write, "amq.default", publish(0, Value::Void)),
        (Access::Write, "amq.default", call(declaration("new", to_dead()))),
        (Access::Write, "amq.default", call(burying)),
        (Access::Write, "jobs", call(bind("key"))),
        (Access::Read, "amq.topic", call(bind("key"))),
        (Access::Read, "jobs", call(consume())),
        (Access::Read, "jobs", call(Call::PurgeQueue(name("jobs")))),
        (Access::Read, "jobs", call(Call::Get { queue: name("jobs"), auto_ack: true })),
    ];
    for (access, resource, request) in cases {
        let mut rig = Rig::new(Table::new());
        let user = rig.connect_as(Session {
            permissions: Arc::new(AllBut(access, resource)),
            ..Session::default()
        });
        rig.send(user, request.clone());
        let codes: Vec<_> =
            rig.answers(user).into_iter().map(|answer| answer.err().map(|it| it.code)).collect();
        assert_eq!(codes, [Some(ReplyCode::ACCESS_REFUSED)], "{request:?}");
        rig.send(rig.admin, request);
        assert!(rig.answers(rig.admin).iter().all(Result::is_ok));
    }
}
