//! What a link costs per item, without a kernel: `cargo bench -p fairlane-transport-tcp`.
//!
//! Each figure is the best of many rounds. It includes the copy that a read or write would make,
//! and allocating and freeing each message. An argument picks the rows whose names contain it.

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../tests/tcp/pipe.rs"]
mod pipe;

use std::{
    hint::black_box,
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use fairlane_core::{
    Link, Message, Name, Properties, Table,
    link::Peer,
    protocol::{
        Capabilities, ConnectionEvent, ConnectionRequest, Event, Hello, Login, Request, Verdict,
        Welcome,
    },
};
use fairlane_transport_mem::ManualRuntime;
use fairlane_transport_tcp::{broker_link, client_link};

use pipe::Pipe;

const ITEMS: usize = 1000;
const ROUNDS: usize = 500;

struct End<Out, In> {
    link: Box<dyn Link<Out, In>>,
    pipe: Pipe,
}

/// Moves `batch` across, and returns how long sending and receiving took.
fn carry<A, B>(from: &mut End<A, B>, to: &mut End<B, A>, mut batch: Vec<A>) -> [Duration; 2] {
    let (cx, mut missing) = (&mut Context::from_waker(Waker::noop()), batch.len());
    let start = Instant::now();
    assert!(matches!(from.link.poll_send(cx, &mut batch), Poll::Ready(Ok(()))));
    let sending = start.elapsed();
    to.pipe.feed(&from.pipe.state().written);
    from.pipe.state().written.clear();
    let start = Instant::now();
    while missing > 0 {
        assert!(!matches!(to.link.poll_recv(cx, &mut batch), Poll::Ready(Err(_))));
        missing -= black_box(&batch).len();
        batch.clear();
    }
    [sending, start.elapsed()]
}

fn open(runtime: &ManualRuntime) -> (End<Request, Event>, End<Event, Request>) {
    let pipe = Pipe::default();
    let link = client_link(pipe.clone(), Peer::Unknown, runtime.handle(), &Default::default());
    let mut client = End { link, pipe };
    let pipe = Pipe::default();
    let link = broker_link(pipe.clone(), Peer::Unknown, runtime.handle(), &Default::default());
    let mut broker = End { link, pipe };

    let (capabilities, channel_max) = (Capabilities::ALL, 1);
    let hello = Hello { product: String::new(), version: String::new(), capabilities };
    let login = Login { credentials: Default::default(), connection_name: None, capabilities };
    let open = ConnectionRequest::Open { virtual_host: Name::default(), channel_max };
    carry(&mut client, &mut broker, Vec::new());
    for (event, request) in [
        (ConnectionEvent::Hello(hello), Some(ConnectionRequest::Login(login))),
        (ConnectionEvent::Welcome(Welcome { channel_max }), Some(open)),
        (ConnectionEvent::Opened, None),
    ] {
        carry(&mut broker, &mut client, vec![event.into()]);
        carry(&mut client, &mut broker, request.into_iter().map(Request::from).collect());
    }
    (client, broker)
}

fn row<A: Clone, B>(name: &str, from: &mut End<A, B>, to: &mut End<B, A>, item: A) {
    if std::env::args().skip(1).any(|word| !word.starts_with('-') && !name.contains(&word)) {
        return;
    }
    let rounds: Vec<_> = (0..ROUNDS).map(|_| carry(from, to, vec![item.clone(); ITEMS])).collect();
    let [encode, decode] = [0, 1].map(|side| {
        let best = rounds.iter().map(|round| round[side]).min().unwrap_or_default();
        best.as_nanos() as f64 / ITEMS as f64
    });
    println!("{name:<32} encode {encode:6.1} ns   decode {decode:6.1} ns");
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let runtime = ManualRuntime::new();
    let (mut client, mut broker) = open(&runtime);
    let (client, broker) = (&mut client, &mut broker);
    let (channel, tag) = (1, 1);
    row(
        "ack",
        client,
        broker,
        Request::Settle { channel, tag, multiple: false, verdict: Verdict::Ack },
    );

    let mut headers = Vec::new();
    let table: Table = ["a", "b", "c", "d", "e"].into_iter().map(|key| (key, "value")).collect();
    Properties { headers: Some(table), ..Properties::default() }.encode(&mut headers)?;
    for (name, properties, len) in [
        ("16 B", Properties::NONE, 16),
        ("300 B, five headers", &headers, 300),
        ("1 KiB", Properties::NONE, 1024),
    ] {
        let message = Message::new("", "jobs", properties, &vec![0; len])?;
        let publish = Request::Publish { channel, mandatory: false, message: message.clone() };
        row(&format!("publish {name}"), client, broker, publish);
        let consumer = Name::from_static("worker-1");
        let deliver = Event::Deliver { channel, consumer, tag, redelivered: false, message };
        row(&format!("deliver {name}"), broker, client, deliver);
    }
    Ok(())
}
