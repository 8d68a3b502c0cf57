//! What a link costs per item, without a kernel: `cargo bench -p fairlane-transport-tcp`.
//!
//! Each figure is the best of many rounds. Decoding includes the copy that a read would make, and
//! allocating and freeing each message. An argument picks the rows whose names contain it.

use std::{
    hint::black_box,
    io,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use fairlane_core::{
    Link, Message, Name, Properties, Table,
    link::{BrokerLink, ClientLink, Peer},
    protocol::{
        Capabilities, ConnectionEvent, ConnectionRequest, Event, Hello, Login, Request, Verdict,
        Welcome,
    },
};
use fairlane_transport_mem::ManualRuntime;
use fairlane_transport_tcp::{broker_link, client_link};
use futures::{AsyncRead, AsyncWrite};

const ITEMS: usize = 1000;
const ROUNDS: usize = 500;

/// The bytes on their way in one direction.
#[derive(Default)]
struct Bytes {
    written: Vec<u8>,
    read: usize,
}

#[derive(Clone, Default)]
struct Lane(Arc<Mutex<Bytes>>);

impl Lane {
    fn lock(&self) -> MutexGuard<'_, Bytes> {
        self.0.lock().expect("nothing panics under the lock")
    }
}

struct Socket {
    incoming: Lane,
    outgoing: Lane,
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let Bytes { written, read } = &mut *self.incoming.lock();
        if *read == written.len() {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let len = io::Read::read(&mut &written[*read..], buffer)?;
        *read += len;
        if *read == written.len() {
            written.clear();
            *read = 0;
        }
        Poll::Ready(Ok(len))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(io::Write::write(&mut self.outgoing.lock().written, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// Moves `batch` across, and returns how long sending and receiving took.
fn carry<A, B>(
    from: &mut dyn Link<A, B>,
    to: &mut dyn Link<B, A>,
    mut batch: Vec<A>,
) -> [Duration; 2] {
    let (cx, mut missing) = (&mut Context::from_waker(Waker::noop()), batch.len());
    let start = Instant::now();
    assert!(matches!(from.poll_send(cx, &mut batch), Poll::Ready(Ok(()))));
    let sent = Instant::now();
    while missing > 0 {
        assert!(!matches!(to.poll_recv(cx, &mut batch), Poll::Ready(Err(_))));
        missing -= black_box(&batch).len();
        batch.clear();
    }
    [sent - start, sent.elapsed()]
}

fn open(runtime: &ManualRuntime) -> (ClientLink, BrokerLink) {
    let (up, down) = (Lane::default(), Lane::default());
    let client = Socket { incoming: down.clone(), outgoing: up.clone() };
    let broker = Socket { incoming: up, outgoing: down };
    let mut client = client_link(client, Peer::Unknown, runtime.handle(), &Default::default());
    let mut broker = broker_link(broker, Peer::Unknown, runtime.handle(), &Default::default());
    let (capabilities, channel_max) = (Capabilities::ALL, 1);
    let hello = Hello { product: String::new(), version: String::new(), capabilities };
    let login = Login { credentials: Default::default(), connection_name: None, capabilities };
    let open = ConnectionRequest::Open { virtual_host: Name::default(), channel_max };
    carry(&mut *client, &mut *broker, Vec::new());
    for (event, request) in [
        (ConnectionEvent::Hello(hello), Some(ConnectionRequest::Login(login))),
        (ConnectionEvent::Welcome(Welcome { channel_max }), Some(open)),
        (ConnectionEvent::Opened, None),
    ] {
        carry(&mut *broker, &mut *client, vec![event.into()]);
        carry(&mut *client, &mut *broker, request.into_iter().map(Request::from).collect());
    }
    (client, broker)
}

fn row<A: Clone, B>(name: &str, from: &mut dyn Link<A, B>, to: &mut dyn Link<B, A>, item: A) {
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
    let (client, broker) = (&mut *client, &mut *broker);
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
