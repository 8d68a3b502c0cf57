//! Greeting, logging in, and agreeing on limits and extensions.

use std::{io::ErrorKind, task::Poll, time::Duration};

use amq_protocol::{
    frame::AMQPFrame,
    protocol::{AMQPClass, connection::AMQPMethod},
    types::{AMQPValue, FieldTable},
};
use fairlane_core::{
    Name,
    access::Credentials,
    link::LinkError,
    protocol::{
        Call, Capabilities, ConnectionEvent, ConnectionRequest, Event, Hello, Login, Notice,
        ReplyCode, Request, Terms, Verdict, Welcome,
    },
};
use fairlane_transport_tcp::{BrokerOptions, ClientOptions, Mechanism};

use crate::{
    frames::{self, GREETING, method, on, parse, raw, start_ok, tune_ok},
    rig::{Broker, Client, EXTENSIONS, FRAME_MAX, hello, login, open},
};

const AMQPLAIN: &[u8] = b"\x05LOGINS\0\0\0\x03ada\x08PASSWORDS\0\0\0\x07hunter2";

fn only_method(bytes: &[u8]) -> AMQPMethod {
    match &parse(bytes)[..] {
        [AMQPFrame::Method(0, AMQPClass::Connection(method))] => method.clone(),
        other => panic!("expected one method of the connection, got {other:?}"),
    }
}

fn announces(properties: &FieldTable, name: &str) -> bool {
    let AMQPValue::FieldTable(capabilities) = &properties.inner()["capabilities"] else { panic!() };
    capabilities.inner().get(name) == Some(&AMQPValue::Boolean(true))
}

#[track_caller]
fn assert_unsendable(mut client: Client, request: impl Into<Request>) {
    let outcome = client.poll_send(&mut vec![request.into()]);
    let Poll::Ready(Err(LinkError::Io(error))) = outcome else { panic!("{outcome:?}") };
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert_eq!(client.pipe.take_written(), b"");
}

#[test]
fn a_broker_says_nothing_before_the_greeting_and_then_lists_its_capabilities() {
    let mut broker = Broker::new(&BrokerOptions::default());
    let mut batch = vec![hello().into()];
    for byte in GREETING {
        assert!(broker.poll_send(&mut batch).is_pending());
        assert_eq!(broker.pipe.take_written(), b"");
        broker.pipe.feed(&[*byte]);
        assert!(broker.was_woken());
    }
    let AMQPMethod::Start(start) = only_method(&broker.send(batch)) else { panic!() };
    assert_eq!((start.version_major, start.version_minor), (0, 9));
    assert_eq!(start.mechanisms.as_bytes(), b"PLAIN AMQPLAIN");
    assert_eq!(start.locales.as_bytes(), b"en_US");
    let rabbitmq = "publisher_confirms exchange_exchange_bindings basic.nack consumer_cancel_notify \
        connection.blocked consumer_priorities authentication_failure_close per_consumer_qos \
        direct_reply_to";
    for name in rabbitmq.split(' ') {
        assert!(announces(&start.server_properties, name), "{name}");
    }
}

#[test]
fn the_greeting_of_amqp_0_9_is_accepted() {
    let mut broker = Broker::new(&BrokerOptions::default());
    broker.pipe.feed(b"AMQP\x01\x01\0\x09");
    assert!(matches!(only_method(&broker.send([hello()])), AMQPMethod::Start(_)));
}

#[test]
fn a_stranger_is_told_the_protocol() {
    for greeting in [&b"AMQP\0\x01\0\0"[..], b"GET / HTTP/1.1\r\n\r\n", b"\x16\x03\x01"] {
        let mut broker = Broker::new(&BrokerOptions::default());
        assert_eq!(broker.receive(greeting), []);
        assert!(broker.poll_send(&mut vec![hello().into()]).is_pending());
        assert_eq!(broker.pipe.take_written(), GREETING);
        assert!(broker.pipe.state().is_shut && broker.pipe.state().unread.is_empty());
        broker.pipe.hang_up();
        assert!(matches!(broker.try_receive(&[]).1, Some(LinkError::Io(_))));
    }
}

#[test]
fn a_client_explains_a_peer_that_is_no_broker() {
    for answer in
        [&b"AMQP\0\x01\0\0"[..], b"HTTP/1.1 400 Bad Request\r\n", b"\x15\x03\x03\0\x02\x02\x0a"]
    {
        let fault = Client::new(&ClientOptions::default()).fault(answer);
        assert!(fault.text.contains("does not speak AMQP 0-9-1"), "{fault}");
    }
}

#[test]
fn a_broker_reads_both_kinds_of_login() {
    let capabilities = Capabilities { connection_blocked: true, ..Capabilities::default() };
    let credentials = Credentials::new("ada", "hunter2");
    let expected = Login { credentials, connection_name: None, capabilities };
    for (mechanism, response) in
        [("PLAIN", &b"\0ada\0hunter2"[..]), ("PLAIN", b"ada\0ada\0hunter2"), ("AMQPLAIN", AMQPLAIN)]
    {
        let frame = start_ok(mechanism, response, &["connection.blocked"]);
        let requests = Broker::greeted(&BrokerOptions::default()).receive(&frame);
        assert_eq!(requests, [ConnectionRequest::Login(expected.clone()).into()]);
    }
}

#[test]
fn a_bad_login_is_a_fault_that_shows_no_secret() {
    for (mechanism, response, code) in [
        ("PLAIN", &b"hunter2"[..], ReplyCode::SYNTAX_ERROR),
        ("PLAIN", b"root\0ada\0hunter2", ReplyCode::SYNTAX_ERROR),
        ("AMQPLAIN", &AMQPLAIN[14..], ReplyCode::SYNTAX_ERROR),
        ("EXTERNAL", b"hunter2", ReplyCode::COMMAND_INVALID),
    ] {
        let frame = start_ok(mechanism, response, &[]);
        let fault = Broker::greeted(&BrokerOptions::default()).fault(&frame);
        assert_eq!(fault.code, code);
        assert!(!fault.text.contains("hunter2"));
    }
}

#[test]
fn a_client_logs_in_the_best_way_on_offer() {
    let mut external = ClientOptions::default();
    external.mechanisms.insert(0, Mechanism::External);
    for (options, offer, mechanism, response) in [
        (ClientOptions::default(), "AMQPLAIN EXTERNAL PLAIN", "PLAIN", &b"\0ada\0hunter2"[..]),
        (ClientOptions::default(), "AMQPLAIN", "AMQPLAIN", AMQPLAIN),
        (external, "PLAIN EXTERNAL", "EXTERNAL", b""),
    ] {
        let mut client = Client::new(&options);
        let capabilities = Capabilities { consumer_cancel_notify: true, ..Default::default() };
        let hello = Hello { product: String::new(), version: String::new(), capabilities };
        let events = client.receive(&frames::start(offer, &["consumer_cancel_notify"]));
        assert_eq!(events, [ConnectionEvent::Hello(hello).into()]);
        let AMQPMethod::StartOk(sent) = only_method(&client.send([login()])) else { panic!() };
        assert_eq!((sent.mechanism.as_str(), sent.response.as_bytes()), (mechanism, response));
        assert!(announces(&sent.client_properties, "authentication_failure_close"));
        let name = &sent.client_properties.inner()["connection_name"];
        assert_eq!(name, &AMQPValue::LongString("tests".into()));
    }
    let mut client = Client::new(&ClientOptions::default());
    client.receive(&frames::start("GSSAPI", &[]));
    assert_unsendable(client, login());
}

#[test]
fn a_broker_proposes_its_options_and_follows_the_client() {
    let mut options = BrokerOptions::default();
    (options.heartbeat, options.frame_max) = (Duration::from_millis(1500), 20_000);
    let mut broker = Broker::greeted(&options);
    broker.receive(&start_ok("PLAIN", b"\0a\0b", &[]));
    let tune = method!(connection::Tune { channel_max: 9, frame_max: 20_000, heartbeat: 2 });
    assert_eq!(broker.send([ConnectionEvent::Welcome(Welcome { channel_max: 9 })]), on(0, tune));
    let enter = on(0, method!(connection::Open { virtual_host: "/".into() }));
    assert_eq!(broker.receive(&[tune_ok(1, 8192, 0), enter].concat()), [open(1).into()]);
    assert_eq!(broker.send([ConnectionEvent::Opened]), on(0, method!(connection::OpenOk)));
    assert_eq!(broker.link.max_properties_len(), 8192 - 20);
}

#[test]
fn a_broker_refuses_limits_that_it_did_not_offer() {
    for (channel_max, frame_max) in
        [(1, 8191), (1, 0), (1, FRAME_MAX + 1), (0, FRAME_MAX), (2048, FRAME_MAX)]
    {
        let mut broker = Broker::tuning(&BrokerOptions::default(), &[]);
        assert_eq!(broker.fault(&tune_ok(channel_max, frame_max, 0)).code, ReplyCode::NOT_ALLOWED);
    }
}

#[test]
fn a_client_takes_the_lower_limits_and_its_own_heartbeat() {
    let mut modest = ClientOptions::default();
    (modest.channel_max, modest.frame_max) = (10, 10_000);
    modest.heartbeat = Some(Duration::ZERO);
    for (options, (channel_max, frame_max, heartbeat), expected) in [
        (&ClientOptions::default(), (2047, FRAME_MAX, 60), (2047, FRAME_MAX, 60)),
        (&ClientOptions::default(), (0, 0, 0), (u16::MAX, FRAME_MAX, 0)),
        (&modest, (2047, FRAME_MAX, 60), (10, 10_000, 0)),
        (&modest, (5, 4096, 60), (5, 4096, 0)),
    ] {
        let mut client = Client::logged_in(options, &[]);
        let tune = on(0, method!(connection::Tune { channel_max, frame_max, heartbeat }));
        let (channel_max, frame_max, heartbeat) = expected;
        assert_eq!(
            client.receive(&tune),
            [ConnectionEvent::Welcome(Welcome { channel_max }).into()]
        );
        let enter = on(0, method!(connection::Open { virtual_host: "/".into() }));
        let answer = [tune_ok(channel_max, frame_max, heartbeat), enter].concat();
        assert_eq!(client.send([open(channel_max)]), answer);
        let opened = client.receive(&on(0, method!(connection::OpenOk)));
        assert_eq!(opened, [ConnectionEvent::Opened.into()]);
    }
}

#[test]
fn work_before_the_connection_is_open_is_a_fault() {
    let tuning = || Broker::tuning(&BrokerOptions::default(), &[]);
    assert_eq!(tuning().fault(&frames::publish(1)).code, ReplyCode::UNEXPECTED_FRAME);
    assert_eq!(tuning().fault(&on(0, method!(connection::Open))).code, ReplyCode::CHANNEL_ERROR);
    assert_eq!(tuning().fault(&raw(1, 0, &[0; 8193])).code, ReplyCode::FRAME_ERROR);
}

fn extended_requests() -> [Request; 4] {
    let settle = |verdict| Request::Settle { channel: 1, tag: 7, multiple: true, verdict };
    [
        settle(Verdict::Release),
        settle(Verdict::RetryAfter(Duration::from_micros(1500))),
        settle(Verdict::RejectBecause("not an image".into())),
        Request::Extend { channel: 1, tag: 7, by: Duration::from_secs(30) },
    ]
}

fn extended_events() -> [Event; 3] {
    let consumer = || Name::from_static("worker");
    let timeout = Some(Duration::from_secs(5));
    let terms = Terms { timeout, delivery_limit: Some(0), dead_letters: false, backs_off: true };
    [
        Notice::Terms { consumer: consumer(), terms },
        Notice::Terms { consumer: consumer(), terms: Terms::default() },
        Notice::Reclaim { consumer: consumer(), count: 3 },
    ]
    .map(|notice| Event::Notice { channel: 1, notice: notice.into() })
}

fn extended_pair() -> (Client, Broker) {
    let client = Client::logged_in(&ClientOptions::default(), EXTENSIONS).tuned(8192, 0);
    (client, Broker::tuning(&BrokerOptions::default(), EXTENSIONS).tuned(8192, 0))
}

#[test]
fn extensions_travel_between_ends_that_announced_them() {
    let (mut client, mut broker) = extended_pair();
    assert_eq!(broker.receive(&client.send(extended_requests())), extended_requests());
    assert_eq!(client.receive(&broker.send(extended_events())), extended_events());
}

#[test]
fn extensions_keep_their_documented_form() {
    let (mut client, mut broker) = extended_pair();
    let tag = b"\0\0\0\0\0\0\0\x07";
    let requests: [&[&[u8]]; 4] = [
        &[b"\xFA\x1E\0\x0A", tag, b"\x01"],
        &[b"\xFA\x1E\0\x14", tag, b"\x01", &1_500_000_u64.to_be_bytes()],
        &[b"\xFA\x1E\0\x1E", tag, b"\x01\0\0\0\x0Cnot an image"],
        &[b"\xFA\x1E\0\x28", tag, &30_000_000_000_u64.to_be_bytes()],
    ];
    let events: [&[&[u8]]; 3] = [
        &[b"\xFA\x1E\0\x32\x06worker\x01", &5_000_000_000_u64.to_be_bytes(), b"\x01\0\0\0\0\x02"],
        &[b"\xFA\x1E\0\x32\x06worker\0\0\0"],
        &[b"\xFA\x1E\0\x3C\x06worker\0\0\0\x03"],
    ];
    let frame = |parts: &[&[u8]]| raw(1, 1, &parts.concat());
    assert_eq!(client.send(extended_requests()), requests.map(frame).concat());
    assert_eq!(broker.send(extended_events()), events.map(frame).concat());
}

#[test]
fn a_long_reason_is_cut_to_fit_the_smallest_frame() {
    let (mut client, mut broker) = extended_pair();
    let reject = |letters| Request::Settle {
        channel: 1,
        tag: 1,
        multiple: false,
        verdict: Verdict::RejectBecause("€".repeat(letters).into()),
    };
    assert_eq!(broker.receive(&client.send([reject(100_000)])), [reject(4096 / 3)]);
}

#[test]
fn stock_peers_never_see_an_extension_and_may_not_send_one() {
    assert_eq!(Broker::open().send(extended_events()), b"");
    for request in extended_requests() {
        let frame = extended_pair().0.send([request.clone()]);
        assert_eq!(Broker::open().fault(&frame).code, ReplyCode::COMMAND_INVALID);
        assert_unsendable(Client::open(), request);
    }
}

#[test]
fn a_call_that_amqp_cannot_say_sends_nothing() {
    let call = Call::Qos { prefetch: 1, global: false }.into();
    assert_unsendable(Client::open(), Request::Call { channel: 1, no_wait: true, call });
    let arguments = fairlane_core::Table::new().with("k".repeat(256), 1);
    let queue = fairlane_core::protocol::QueueDeclaration { arguments, ..Default::default() };
    assert_unsendable(Client::open(), Request::call(1, Call::DeclareQueue(queue)));
}
