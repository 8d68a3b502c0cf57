//! A client that says exactly what a test tells it to.

use std::task::{Context, Poll, Waker};

use fairlane_broker::{Broker, Builder};
use fairlane_core::{
    Message, Name, Properties,
    access::Credentials,
    link::ClientLink,
    protocol::{
        Call, Capabilities, ConnectionEvent, ConnectionRequest, Consume, Event, Fault, Login,
        QueueDeclaration, Request, Verdict,
    },
};
use fairlane_store::{Journal, MemoryDisk};
use fairlane_transport_mem::{ManualRuntime, pair};

const JOBS: Name = Name::from_static("jobs");

pub(crate) fn start(runtime: &ManualRuntime, set_up: impl FnOnce(Builder) -> Builder) -> Broker {
    set_up(Builder::new(runtime.handle())).start().unwrap()
}

pub(crate) fn start_on(runtime: &ManualRuntime, disk: &MemoryDisk) -> Broker {
    start(runtime, |builder| {
        builder.storage(Journal::in_memory(disk).unwrap().segment_size(1 << 16))
    })
}

pub(crate) fn login(credentials: Credentials) -> Request {
    ConnectionRequest::Login(Login {
        credentials,
        connection_name: None,
        capabilities: Capabilities::ALL,
    })
    .into()
}

pub(crate) fn open(virtual_host: &'static str) -> Request {
    ConnectionRequest::Open { virtual_host: Name::from_static(virtual_host), channel_max: 0 }.into()
}

/// A persistent message of `size` bytes for `jobs`.
pub(crate) fn publish(size: usize) -> Request {
    let mut properties = Vec::new();
    Properties { delivery_mode: Some(2), ..Properties::default() }.encode(&mut properties).unwrap();
    Request::Publish {
        channel: 1,
        mandatory: false,
        message: Message::new("", JOBS, &properties, &vec![0; size]).unwrap(),
    }
}

pub(crate) fn consume(auto_ack: bool) -> Request {
    Request::call(1, Call::Consume(Consume { queue: JOBS, auto_ack, ..Consume::default() }))
}

pub(crate) fn ack_all() -> Request {
    Request::Settle { channel: 1, tag: 0, multiple: true, verdict: Verdict::Ack }
}

pub(crate) struct Peer<'a> {
    runtime: &'a ManualRuntime,
    link: ClientLink,
    /// What the link has had no room for.
    pub(crate) unsent: Vec<Request>,
    events: Vec<Event>,
    pub(crate) ended: bool,
}

impl<'a> Peer<'a> {
    pub(crate) fn dial(runtime: &'a ManualRuntime, broker: &Broker) -> Self {
        let (link, far_end) = pair();
        broker.serve(far_end);
        Self { runtime, link, unsent: Vec::new(), events: Vec::new(), ended: false }
    }

    /// Logged in as guest, with confirms on channel 1 and the durable queue `jobs`.
    pub(crate) fn ready(runtime: &'a ManualRuntime, broker: &Broker) -> Self {
        let mut peer = Self::dial(runtime, broker);
        let declare = Call::DeclareQueue(QueueDeclaration {
            name: JOBS,
            durable: true,
            ..Default::default()
        });
        peer.send([login(Credentials::default()), open("/")]);
        peer.send(
            [Call::OpenChannel, Call::SelectConfirms, declare].map(|call| Request::call(1, call)),
        );
        assert_eq!(peer.take(|_| Some(())).len(), 6);
        peer
    }

    /// Sends for as long as the broker reads, and reads nothing.
    pub(crate) fn send(&mut self, requests: impl IntoIterator<Item = Request>) {
        self.unsent.extend(requests);
        loop {
            let before = self.unsent.len();
            let _ = self.link.poll_send(&mut Context::from_waker(Waker::noop()), &mut self.unsent);
            self.runtime.run_until_idle();
            if self.unsent.len() == before {
                return;
            }
        }
    }

    /// Reads all that there is, and takes out the events that `pick` wants.
    pub(crate) fn take<T>(&mut self, pick: impl Fn(&Event) -> Option<T>) -> Vec<T> {
        while !self.ended {
            self.send([]);
            match self.link.poll_recv(&mut Context::from_waker(Waker::noop()), &mut self.events) {
                Poll::Pending => break,
                Poll::Ready(received) => self.ended = received.is_err(),
            }
        }
        let mut picked = Vec::new();
        self.events.retain(|event| pick(event).map(|it| picked.push(it)).is_none());
        picked
    }

    pub(crate) fn news(&mut self) -> Vec<ConnectionEvent> {
        self.take(
            |event| if let Event::Connection(news) = event { Some((**news).clone()) } else { None },
        )
    }

    /// Why the broker has closed the connection, if it has said so.
    pub(crate) fn fault(&mut self) -> Option<Fault> {
        if let Some(ConnectionEvent::Close(fault)) = self.news().pop() { Some(fault) } else { None }
    }

    /// Whether each new delivery is marked redelivered.
    pub(crate) fn deliveries(&mut self) -> Vec<bool> {
        self.take(|event| {
            if let Event::Deliver { redelivered, .. } = event { Some(*redelivered) } else { None }
        })
    }

    /// The latest publish among those that have been confirmed since the last call.
    pub(crate) fn confirmed(&mut self) -> Option<u64> {
        self.take(|event| {
            if let Event::Confirm { sequence, accepted: true, .. } = event {
                Some(*sequence)
            } else {
                None
            }
        })
        .pop()
    }
}
