//! Messages arrive whole however their bytes are split, interleaved or held up, within limits.

use amq_protocol::frame::AMQPFrame;
use fairlane_core::protocol::{MethodId, ReplyCode, Request};
use fairlane_transport_tcp::{BrokerOptions, ClientOptions};
use fastrand::Rng;

use crate::{
    frames::{self, HEARTBEAT, ack, body, header, header_with, job, method, on, parse, publish},
    rig::{Broker, Client, FRAME_MAX, acked, delivery, published},
};

fn interleaved() -> (Vec<u8>, [Request; 5]) {
    let frames = [
        job(1, b"whole"),
        publish(2),
        publish(3),
        header(2, 4),
        HEARTBEAT.into(),
        body(2, b"ab"),
        ack(1),
        header(3, 0),
        body(2, b""),
        body(2, b"cd"),
        job(2, b"next"),
    ];
    let [whole, empty, split, next] = [(1, "whole"), (3, ""), (2, "abcd"), (2, "next")]
        .map(|(channel, body)| published(channel, body.as_bytes()));
    (frames.concat(), [whole, acked(1), empty, split, next])
}

#[test]
fn the_stream_may_be_split_at_any_byte() {
    let (bytes, expected) = interleaved();
    for at in 0..bytes.len() {
        let mut broker = Broker::open();
        let requests = [broker.receive(&bytes[..at]), broker.receive(&bytes[at..])].concat();
        assert_eq!(requests, expected, "split at {at}");
    }
}

#[test]
fn a_whole_conversation_may_come_in_pieces_of_any_size() {
    let (work, expected) = interleaved();
    let bytes = [
        frames::GREETING,
        &frames::start_ok("PLAIN", b"\0a\0b", &[]),
        &frames::tune_ok(10, FRAME_MAX, 0),
        &on(0, method!(connection::Open)),
        &work,
    ]
    .concat();
    for size in 1..=bytes.len() {
        let mut broker = Broker::new(&BrokerOptions::default());
        let requests: Vec<_> = bytes.chunks(size).flat_map(|piece| broker.receive(piece)).collect();
        assert_eq!(requests[2..], expected, "pieces of {size}");
    }
}

#[test]
fn writes_may_stop_at_any_byte() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = vec![0; 600_000];
        rng.fill(&mut bytes);
        let mut len = || rng.choice([0, 5, 9_000, 17_000, 131_064, 600_000]).unwrap();
        let sent: Vec<_> = (0..12).map(|tag| delivery(tag, &bytes[..len()])).collect();
        let frame_max = if seed % 2 == 0 { 8192 } else { FRAME_MAX };
        let mut broker = Broker::tuning(&BrokerOptions::default(), &[]).tuned(frame_max, 0);
        let (mut client, mut batch, mut received) = (Client::open(), sent.clone(), Vec::new());
        while received.len() < sent.len() {
            broker.pipe.set_room(rng.choice([1, 7, 30, 8_191, 16_384, 200_000]));
            let _ = broker.poll_send(&mut batch).map(Result::unwrap);
            received.extend(client.receive(&broker.pipe.take_written()));
        }
        assert_eq!(received, sent, "seed {seed}");
    }
}

#[test]
fn a_body_is_cut_to_the_agreed_frame_size() {
    let mut client = Client::logged_in(&ClientOptions::default(), &[]).tuned(8192, 0);
    let frames = parse(&client.send([published(1, &[1; 2 * 8184 + 1])]));
    let pieces = [8184, 8184, 1].map(|len| AMQPFrame::Body(1, vec![1; len]));
    assert_eq!(frames[2..], pieces);
}

#[track_caller]
fn assert_refused(request: &Request, text: &str) {
    let Request::Refused { channel: 1, fault } = request else { panic!("{request:?}") };
    assert_eq!((fault.code, fault.method), (ReplyCode::PRECONDITION_FAILED, MethodId::PUBLISH));
    assert!(fault.text.ends_with(text), "{fault}");
}

fn broker_with_limit(max_message_size: usize) -> Broker {
    let mut options = BrokerOptions::default();
    options.max_message_size = max_message_size;
    Broker::tuning(&options, &[]).tuned(FRAME_MAX, 0)
}

#[test]
fn an_oversized_publish_is_refused_and_skipped() {
    let frames =
        [publish(1), header(1, 5), body(1, b"123"), job(2, b"fits"), body(1, b"45"), ack(1)];
    let requests = broker_with_limit(4).receive(&frames.concat());
    assert_refused(&requests[0], "message size 5 is larger than configured max size 4");
    assert_eq!(requests[1..], [published(2, b"fits"), acked(1)]);
}

#[test]
fn a_refused_body_need_not_be_finished() {
    let bytes = [publish(1), header(1, u64::MAX), body(1, b"123"), ack(1)].concat();
    for at in 0..bytes.len() {
        let mut broker = Broker::open();
        let requests = [broker.receive(&bytes[..at]), broker.receive(&bytes[at..])].concat();
        assert_refused(&requests[0], "max size 16777216");
        assert_eq!(requests[1..], [acked(1)]);
    }
}

#[test]
fn headers_that_nest_too_deep_close_only_their_channel() {
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let table = (0..1000).fold(sized(&[]), |inner, _| sized(&[b"\x01kF", &inner[..]].concat()));
    let properties = [&[0x20, 0], &table[..]].concat();
    let frames = [publish(1), header_with(1, 1, &properties), body(1, b"x"), job(2, b"fine")];
    let requests = Broker::open().receive(&frames.concat());
    assert_refused(&requests[0], "nested more than 64 deep");
    assert_eq!(requests[1..], [published(2, b"fine")]);
}

#[test]
fn unfinished_messages_are_bounded_across_channels() {
    let (mut broker, piece) = (Broker::open(), vec![0; 128 << 10]);
    let begin =
        |channel| [publish(channel), header(channel, 1 << 20), body(channel, &piece)].concat();
    let full = (1..=1000).find(|&channel| match broker.try_receive(&begin(channel)).1 {
        Some(error) => error.to_string().contains("506 RESOURCE_ERROR"),
        None => false,
    });
    assert_eq!(full, Some(512), "64 MiB, in pieces of 128 KiB");
}
