//! Whole connections through a real broker: requests in any order, damaged bytes, clients that
//! stop reading or vanish, and passing time.
//!
//! The broker never panics, spins or swells, says only what a client can read, lets go of every
//! connection that ends, and still serves a newcomer afterwards.

#![no_main]

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../../crates/transport-tcp/tests/tcp/pipe.rs"]
mod pipe;
mod requests;

use std::{
    task::{Context, Poll, Waker},
    time::Duration,
};

use fairlane_broker::Broker;
use fairlane_core::{
    Message, Name, Properties,
    link::{ClientLink, LinkError, Peer},
    protocol::{
        Call, Capabilities, ConnectionRequest, Event, Fault, Login, QueueDeclaration, Reply,
        Request,
    },
};
use fairlane_transport_mem::ManualRuntime;
use fairlane_transport_tcp::{broker_link, client_link};
use libfuzzer_sys::{
    arbitrary::{Result, Unstructured},
    fuzz_target,
};

use pipe::Pipe;

const MOST_STEPS: usize = 300;
const MOST_BYTES: u64 = 64 << 20;

fuzz_target!(|input: &[u8]| {
    let memory = allocation_counter::measure(|| run(input));
    assert!(memory.bytes_max < MOST_BYTES, "{memory:?}");
});

fn run(input: &[u8]) {
    let runtime = ManualRuntime::new();
    let broker =
        fairlane_broker::Builder::new(runtime.handle()).seed(0).start().expect("it has no store");
    runtime.run_until_idle();
    let tasks = runtime.task_count();

    let mut clients = [(); 2].map(|()| Client::open(&runtime, &broker));
    let mut input = Unstructured::new(input);
    for _ in 0..MOST_STEPS {
        if input.is_empty() || step(&mut input, &runtime, &broker, &mut clients).is_err() {
            break;
        }
    }
    clients.iter().for_each(Client::vanish);
    runtime.advance(Duration::from_secs(5));
    assert_eq!(runtime.task_count(), tasks, "a connection outlived its socket");
    serves_a_newcomer(&runtime, &broker);
    broker.abort();
}

fn step(
    input: &mut Unstructured<'_>,
    runtime: &ManualRuntime,
    broker: &Broker,
    clients: &mut [Client; 2],
) -> Result<()> {
    let choice: u8 = input.arbitrary()?;
    let client = &mut clients[usize::from(choice & 1)];
    match choice >> 1 {
        0 => {
            client.vanish();
            *client = Client::open(runtime, broker);
        }
        1 => {
            client.vanish();
            *client = Client::connect(runtime, broker);
        }
        2 => client.far.feed(input.arbitrary()?),
        3..6 => {
            let mut bytes = client.encode(requests::any(input)?);
            if let Ok(at) = input.choose_index(bytes.len()) {
                bytes[at] = input.arbitrary()?;
            }
            client.far.feed(&bytes);
        }
        6..8 => client.far.set_room(input.arbitrary::<Option<u8>>()?.map(usize::from)),
        8..16 => runtime.advance(Duration::from_millis(*input.choose(&[1, 10, 100, 2000])?)),
        // Without a turn for the broker, so that it finds several requests in one read.
        16..48 => return requests::any(input).map(|request| client.send(request)),
        _ => client.send(requests::any(input)?),
    }
    runtime.run_until_idle();
    clients.iter_mut().for_each(|client| drop(client.receive()));
    Ok(())
}

fn serves_a_newcomer(runtime: &ManualRuntime, broker: &Broker) {
    let (mut client, queue) =
        (Client::open(runtime, broker), Name::from_static("a newcomer's queue"));
    let job = Message::new("", &queue, Properties::NONE, b"job").expect("the names are short");
    let declaration = QueueDeclaration { name: queue.clone(), ..Default::default() };
    client.send(Request::call(1, Call::DeclareQueue(declaration)));
    client.send(Request::Publish { channel: 1, mandatory: true, message: job.clone() });
    client.send(Request::call(1, Call::Get { queue, auto_ack: true }));
    runtime.run_until_idle();
    let reply = Reply::Got { tag: 1, redelivered: false, remaining: 0, message: job };
    assert_eq!(client.receive().pop(), Some(Event::Reply { channel: 1, reply: reply.into() }));
}

/// A client's link, whose bytes are carried to and from the broker's by hand.
struct Client {
    link: ClientLink,
    near: Pipe,
    far: Pipe,
}

impl Client {
    fn connect(runtime: &ManualRuntime, broker: &Broker) -> Self {
        let (near, far, peer) = (Pipe::default(), Pipe::default(), Peer::InProcess);
        broker.serve(broker_link(far.clone(), peer, runtime.handle(), &Default::default()));
        let link = client_link(near.clone(), peer, runtime.handle(), &Default::default());
        Self { link, near, far }
    }

    /// Logs in, and opens channels 1 and 2.
    fn open(runtime: &ManualRuntime, broker: &Broker) -> Self {
        let mut client = Self::connect(runtime, broker);
        let (credentials, connection_name) = Default::default();
        let login = Login { credentials, connection_name, capabilities: Capabilities::ALL };
        let open = ConnectionRequest::Open { virtual_host: Name::from_static("/"), channel_max: 3 };
        let channels = [1, 2].map(|channel| Request::call(channel, Call::OpenChannel));
        for request in
            [ConnectionRequest::Login(login).into(), open.into()].into_iter().chain(channels)
        {
            client.send(request);
            runtime.run_until_idle();
            assert!(!client.receive().is_empty(), "the broker did not answer");
        }
        client
    }

    /// The bytes of `request`: none, if AMQP cannot say it.
    fn encode(&mut self, request: Request) -> Vec<u8> {
        let _ = self.link.poll_send(&mut Context::from_waker(Waker::noop()), &mut vec![request]);
        self.near.take_written()
    }

    fn send(&mut self, request: Request) {
        let bytes = self.encode(request);
        self.far.feed(&bytes);
    }

    fn receive(&mut self) -> Vec<Event> {
        self.near.feed(&self.far.take_written());
        let mut events = Vec::new();
        while !self.near.state().unread.is_empty() {
            match self.link.poll_recv(&mut Context::from_waker(Waker::noop()), &mut events) {
                Poll::Ready(Err(LinkError::Protocol(fault))) if !self.is_refused(&fault) => {
                    panic!("the broker broke the protocol: {fault}")
                }
                Poll::Ready(Err(_)) => break,
                _ => {}
            }
        }
        events
    }

    /// Whether the broker has only answered a damaged greeting, as it should.
    fn is_refused(&self, fault: &Fault) -> bool {
        self.far.state().is_shut && fault.text.contains("does not speak AMQP")
    }

    fn vanish(&self) {
        self.far.set_room(None);
        self.far.hang_up();
    }
}
