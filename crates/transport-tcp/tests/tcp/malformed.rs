//! Frames that break the protocol get RabbitMQ's reply codes.

use fairlane_core::{
    link::LinkError,
    protocol::{ConnectionEvent, Fault, ReplyCode},
};

use crate::{
    frames::{ack, body, header, header_with, method, on, publish, raw},
    rig::{Broker, Client, FRAME_MAX, acked},
};

#[test]
fn each_gets_its_code_after_the_requests_before_it() {
    let after_publish = |frames: &[Vec<u8>]| [publish(1), frames.concat()].concat();
    let cases = [
        ("a wrong end marker", [&ack(9)[..20], &[0]].concat(), 501),
        ("a frame over frame_max", raw(3, 1, &vec![0; FRAME_MAX as usize + 1])[..7].into(), 501),
        ("a frame of 4 GiB", b"\x01\0\x01\xFF\xFF\xFF\xFF".into(), 501),
        ("an unknown frame type", raw(9, 1, b""), 501),
        ("an unknown frame type in a message", after_publish(&[raw(9, 1, b"")]), 501),
        ("a heartbeat with a payload", raw(8, 0, b"x"), 501),
        ("a method without an id", raw(1, 1, b"\0\x3C"), 501),
        ("a method cut short", raw(1, 1, b"\0\x3C\0\x50\0"), 501),
        ("a method with bytes to spare", raw(1, 1, b"\0\x5A\0\x0A\0"), 501),
        ("a name that is not UTF-8", raw(1, 1, b"\0\x3C\0\x1E\x01\xFF\0"), 501),
        ("a table of 4 GiB", raw(1, 1, b"\0\x32\0\x0A\0\0\0\0\xFF\xFF\xFF\xFF"), 501),
        ("a header cut short", after_publish(&[raw(2, 1, b"\0\x3C")]), 501),
        ("properties cut short", after_publish(&[header_with(1, 0, b"\x80\0")]), 501),
        ("a body that is too long", after_publish(&[header(1, 1), body(1, b"ab")]), 501),
        ("an unknown method", raw(1, 1, b"\0\x3C\0\x07"), 503),
        ("a heartbeat on a channel", raw(8, 1, b""), 505),
        ("a header on channel 0", header(0, 0), 505),
        ("a header without a method", header(1, 0), 505),
        ("a body without a method", body(1, b"a"), 505),
        ("a body without a header", after_publish(&[body(1, b"a")]), 505),
        ("a method in place of a header", after_publish(&[ack(2)]), 505),
        ("a method in place of a body", after_publish(&[header(1, 1), ack(2)]), 505),
        ("a header of another class", after_publish(&[raw(2, 1, &[0; 14])]), 505),
        ("immediate", on(1, method!(basic::Publish { immediate: true })), 540),
        ("a prefetch size", raw(1, 1, b"\0\x3C\0\x0A\0\0\0\x01\0\0\0"), 540),
        ("recover without requeue", on(1, method!(basic::Recover)), 540),
        ("recover-async without requeue", on(1, method!(basic::RecoverAsync)), 540),
    ];
    for (what, bytes, code) in cases {
        let (requests, error) = Broker::open().try_receive(&[ack(1), bytes].concat());
        assert_eq!(requests, [acked(1)], "{what}");
        let Some(LinkError::Protocol(fault)) = error else { panic!("{what}: {error:?}") };
        assert_eq!(fault.code, ReplyCode(code), "{what}: {fault}");
    }
}

#[test]
fn a_payload_of_exactly_frame_max_is_tolerated() {
    let payload = vec![7; FRAME_MAX as usize];
    assert_eq!(Broker::open().receive(&crate::frames::job(1, &payload)).len(), 1);
}

#[test]
fn a_long_text_is_cut_between_characters() {
    let closing =
        |letters| ConnectionEvent::Close(Fault { text: "é".repeat(letters), ..Fault::goodbye() });
    let bytes = Broker::open().send([closing(200)]);
    assert_eq!(Client::open().receive(&bytes), [closing(127).into()]);
}

#[test]
fn a_stream_that_ends_inside_a_frame_is_closed() {
    let mut broker = Broker::open();
    broker.pipe.hang_up();
    let (requests, error) = broker.try_receive(&[ack(1), ack(2)].concat()[..30]);
    assert_eq!(requests, [acked(1)]);
    assert!(matches!(error, Some(LinkError::Closed)));
}
