//! Any bytes into the decoder of either end. It never panics, its memory follows the bytes that
//! came and not the sizes that they declare, and how they are split makes no difference.

#![no_main]

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../crates/transport-tcp/tests/tcp/pipe.rs"]
mod pipe;

use std::{
    fmt::Debug,
    task::{Context, Poll, Waker},
};

use fairlane_core::{
    Link,
    link::{LinkError, Peer},
    protocol::{Capabilities, ConnectionEvent, ConnectionRequest, Hello, Login},
};
use fairlane_transport_mem::ManualRuntime;
use fairlane_transport_tcp::{BrokerOptions, broker_link, client_link};
use libfuzzer_sys::fuzz_target;

use pipe::Pipe;

/// Room for the thread's buffers, which the first input allocates.
const BUFFERS: u64 = 1 << 20;
const EXTENSIONS: &[u8] = b"\0\0\0\x28\x0CcapabilitiesF\0\0\0\x16\x13fairlane.extensionst\x01";
const LIMITS: &[u8] = b"\0\x09\0\0\x20\0\0\0";

fuzz_target!(|input: &[u8]| {
    let [mode, piece_len, rest @ ..] = input else { return };
    let (is_client, is_framed, steps) = (mode & 1 != 0, mode & 2 != 0, usize::from(mode >> 2) % 8);
    let mut bytes: Vec<u8> = handshake(is_client).into_iter().take(steps).flatten().collect();
    bytes.extend(if is_framed { framed(rest) } else { rest.into() });
    let read = if is_client { read_as_client } else { read_as_broker };
    let memory = allocation_counter::measure(|| {
        assert_eq!(read(&bytes, bytes.len() + 1), read(&bytes, usize::from(*piece_len) + 1));
    });
    assert!(memory.bytes_max < BUFFERS + 200 * bytes.len() as u64, "{memory:?}");
});

fn frame(kind: u8, channel: u8, payload: &[u8]) -> Vec<u8> {
    [&[kind, 0, channel][..], &(payload.len() as u32).to_be_bytes(), payload, &[0xCE]].concat()
}

/// What the peer says to open a connection, step by step.
fn handshake(of_broker: bool) -> Vec<Vec<u8>> {
    let method =
        |id: u8, fields: &[&[u8]]| frame(1, 0, &[&[0, 10, 0, id], &*fields.concat()].concat());
    match of_broker {
        true => vec![
            method(10, &[b"\0\x09", EXTENSIONS, b"\0\0\0\x05PLAIN\0\0\0\0"]),
            method(30, &[LIMITS]),
            method(41, &[b"\0"]),
        ],
        false => vec![
            b"AMQP\0\0\x09\x01".into(),
            method(11, &[EXTENSIONS, b"\x05PLAIN\0\0\0\x02\0\0\0"]),
            method(31, &[LIMITS]),
            method(40, &[b"\0\0\0"]),
        ],
    }
}

/// Puts payloads in sound frames, which chance seldom does, so that their insides get fuzzed too.
fn framed(mut input: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let [address, len, rest @ ..] = input {
        let payload;
        (payload, input) = rest.split_at(rest.len().min(usize::from(*len)));
        bytes.extend(frame([1, 2, 3, 8][usize::from(address & 3)], address >> 6, payload));
    }
    bytes
}

fn read_as_broker(bytes: &[u8], piece_len: usize) -> String {
    let (pipe, runtime, mut options) =
        (Pipe::default(), ManualRuntime::new(), BrokerOptions::default());
    options.max_message_size = 200;
    let link = broker_link(pipe.clone(), Peer::Unknown, runtime.handle(), &options);
    let (product, version) = Default::default();
    let hello = ConnectionEvent::Hello(Hello { product, version, capabilities: Capabilities::ALL });
    read(link, &pipe, hello.into(), bytes, piece_len)
}

fn read_as_client(bytes: &[u8], piece_len: usize) -> String {
    let (pipe, runtime) = (Pipe::default(), ManualRuntime::new());
    let link = client_link(pipe.clone(), Peer::Unknown, runtime.handle(), &Default::default());
    let (credentials, connection_name) = Default::default();
    let login = Login { credentials, connection_name, capabilities: Capabilities::ALL };
    read(link, &pipe, ConnectionRequest::Login(login).into(), bytes, piece_len)
}

/// Everything that `link` receives, up to its second error. It is text because NaN is not NaN.
fn read<Out, In: Debug>(
    mut link: Box<dyn Link<Out, In>>,
    pipe: &Pipe,
    introduction: Out,
    bytes: &[u8],
    piece_len: usize,
) -> String {
    let cx = &mut Context::from_waker(Waker::noop());
    let (mut unsent, mut items, mut fault) = (vec![introduction], Vec::new(), None);
    let mut pieces = bytes.chunks(piece_len);
    loop {
        match pieces.next() {
            Some(piece) => pipe.feed(piece),
            None => pipe.hang_up(),
        }
        let _ = link.poll_send(cx, &mut unsent);
        match link.poll_recv(cx, &mut items) {
            Poll::Ready(Err(LinkError::Protocol(next))) if fault.is_none() => fault = Some(next),
            Poll::Ready(Err(_)) => return format!("{items:?} {fault:?}"),
            _ => {}
        }
    }
}
