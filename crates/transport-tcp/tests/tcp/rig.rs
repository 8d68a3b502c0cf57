//! One end of a link, with the test in the place of its peer and of its owner.

use std::{
    fmt::Debug,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use fairlane_core::{
    Link, Message, Name, Properties,
    access::Credentials,
    link::{LinkError, Peer},
    protocol::{
        Capabilities, ConnectionEvent, ConnectionRequest, Event, Fault, Hello, Login, Request,
        Verdict, Welcome,
    },
};
use fairlane_transport_mem::ManualRuntime;
use fairlane_transport_tcp::{BrokerOptions, ClientOptions, broker_link, client_link};

use crate::{
    frames::{self, GREETING, method, on},
    pipe::Pipe,
};

pub(crate) const FRAME_MAX: u32 = 128 << 10;
pub(crate) const EXTENSIONS: &[&str] = &["fairlane.extensions"];

pub(crate) type Broker = Rig<Event, Request>;
pub(crate) type Client = Rig<Request, Event>;

pub(crate) struct Rig<Out, In> {
    pub(crate) link: Box<dyn Link<Out, In>>,
    pub(crate) pipe: Pipe,
    pub(crate) runtime: ManualRuntime,
    woken: Arc<Flag>,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

impl<Out, In: Debug> Rig<Out, In> {
    fn with(link: impl FnOnce(Pipe, &ManualRuntime) -> Box<dyn Link<Out, In>>) -> Self {
        let (pipe, runtime) = (Pipe::default(), ManualRuntime::new());
        Self { link: link(pipe.clone(), &runtime), pipe, runtime, woken: Arc::default() }
    }

    /// Whether the link has asked to be polled since this was last asked.
    pub(crate) fn was_woken(&self) -> bool {
        self.woken.0.swap(false, Ordering::SeqCst)
    }

    pub(crate) fn poll<T>(
        &mut self,
        poll: impl FnOnce(&mut dyn Link<Out, In>, &mut Context<'_>) -> T,
    ) -> T {
        poll(&mut *self.link, &mut Context::from_waker(&Waker::from(self.woken.clone())))
    }

    pub(crate) fn poll_send(&mut self, batch: &mut Vec<Out>) -> Poll<Result<(), LinkError>> {
        self.poll(|link, cx| link.poll_send(cx, batch))
    }

    pub(crate) fn is_closed(&mut self) -> bool {
        self.poll(|link, cx| link.poll_close(cx)).map(Result::unwrap).is_ready()
    }

    /// Sends `items`, and returns all that has been written since the last time.
    pub(crate) fn send(&mut self, items: impl IntoIterator<Item = impl Into<Out>>) -> Vec<u8> {
        let outcome = self.poll_send(&mut items.into_iter().map(Into::into).collect());
        assert!(matches!(outcome, Poll::Ready(Ok(()))), "{outcome:?}");
        self.pipe.take_written()
    }

    /// Feeds `bytes`, and receives until the link waits or fails.
    pub(crate) fn try_receive(&mut self, bytes: &[u8]) -> (Vec<In>, Option<LinkError>) {
        if !bytes.is_empty() {
            self.pipe.feed(bytes);
        }
        let mut batch = Vec::new();
        loop {
            match self.poll(|link, cx| link.poll_recv(cx, &mut batch)) {
                Poll::Ready(Err(error)) => return (batch, Some(error)),
                Poll::Pending if !self.was_woken() => return (batch, None),
                _ => {}
            }
        }
    }

    pub(crate) fn receive(&mut self, bytes: &[u8]) -> Vec<In> {
        let (batch, error) = self.try_receive(bytes);
        assert!(error.is_none(), "{error:?} after {batch:?}");
        batch
    }

    /// Feeds `bytes`, which must break the protocol.
    #[track_caller]
    pub(crate) fn fault(&mut self, bytes: &[u8]) -> Fault {
        match self.try_receive(bytes) {
            (_, Some(LinkError::Protocol(fault))) => *fault,
            other => panic!("expected a fault, got {other:?}"),
        }
    }
}

impl Broker {
    pub(crate) fn new(options: &BrokerOptions) -> Self {
        Self::with(|pipe, runtime| broker_link(pipe, Peer::Unknown, runtime.handle(), options))
    }

    /// Has said hello.
    pub(crate) fn greeted(options: &BrokerOptions) -> Self {
        let mut broker = Self::new(options);
        broker.pipe.feed(GREETING);
        broker.send([hello()]);
        broker
    }

    /// Has proposed its limits to a client with these capabilities.
    pub(crate) fn tuning(options: &BrokerOptions, capabilities: &[&str]) -> Self {
        let mut broker = Self::greeted(options);
        broker.receive(&frames::start_ok("PLAIN", b"\0guest\0guest", capabilities));
        broker.send([ConnectionEvent::Welcome(Welcome { channel_max: 2047 })]);
        broker
    }

    pub(crate) fn tuned(mut self, frame_max: u32, heartbeat: u16) -> Self {
        self.receive(&frames::tune_ok(2047, frame_max, heartbeat));
        self.receive(&on(0, method!(connection::Open { virtual_host: "/".into() })));
        self.send([ConnectionEvent::Opened]);
        self
    }

    /// Is open to a stock client.
    pub(crate) fn open() -> Self {
        Self::tuning(&BrokerOptions::default(), &[]).tuned(FRAME_MAX, 0)
    }
}

impl Client {
    pub(crate) fn new(options: &ClientOptions) -> Self {
        let mut client =
            Self::with(|pipe, runtime| client_link(pipe, Peer::Unknown, runtime.handle(), options));
        assert_eq!(client.receive(&[]), []);
        assert_eq!(client.pipe.take_written(), GREETING);
        client
    }

    /// Has logged in to a broker with these capabilities.
    pub(crate) fn logged_in(options: &ClientOptions, capabilities: &[&str]) -> Self {
        let mut client = Self::new(options);
        client.receive(&frames::start("PLAIN", capabilities));
        client.send([login()]);
        client
    }

    pub(crate) fn tuned(mut self, frame_max: u32, heartbeat: u16) -> Self {
        self.receive(&on(0, method!(connection::Tune { frame_max, heartbeat })));
        self.send([open(2047)]);
        self.receive(&on(0, method!(connection::OpenOk)));
        self
    }

    /// Is open to a stock broker.
    pub(crate) fn open() -> Self {
        Self::logged_in(&ClientOptions::default(), &[]).tuned(FRAME_MAX, 0)
    }
}

pub(crate) fn hello() -> ConnectionEvent {
    let (product, version) = ("Fairlane".into(), "1.0".into());
    ConnectionEvent::Hello(Hello { product, version, capabilities: Capabilities::ALL })
}

pub(crate) fn login() -> ConnectionRequest {
    ConnectionRequest::Login(Login {
        credentials: Credentials::new("ada", "hunter2"),
        connection_name: Some("tests".into()),
        capabilities: Capabilities::ALL,
    })
}

pub(crate) fn open(channel_max: u16) -> ConnectionRequest {
    ConnectionRequest::Open { virtual_host: Name::from_static("/"), channel_max }
}

fn message(body: &[u8]) -> Message {
    Message::new("", "jobs", Properties::NONE, body).unwrap()
}

/// What [`frames::job`] says.
pub(crate) fn published(channel: u16, body: &[u8]) -> Request {
    Request::Publish { channel, mandatory: false, message: message(body) }
}

/// What [`frames::ack`] says.
pub(crate) fn acked(tag: u64) -> Request {
    Request::Settle { channel: 1, tag, multiple: false, verdict: Verdict::Ack }
}

pub(crate) fn delivery(tag: u64, body: &[u8]) -> Event {
    let consumer = Name::from_static("amq.ctag-0123456789abcdefghijkl");
    Event::Deliver { channel: 1, consumer, tag, redelivered: false, message: message(body) }
}
