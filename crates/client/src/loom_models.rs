//! The real client on two or three threads, in every interleaving that loom can find. A lost
//! wake-up shows as a deadlock.

use std::{
    sync::Arc,
    task::{Context, Poll},
    time::Instant,
};

use fairlane_core::{
    Link, Message, Name, Properties, Runtime,
    link::LinkError,
    protocol::{Call, ConnectionEvent, ConnectionRequest, Event, Reply, Request, Verdict},
};
use futures::{StreamExt, future::BoxFuture};
use loom::{future::block_on, thread};

use crate::{
    consumer::ConsumerBuilder,
    dial::{Dialer, Established},
    driver::Driver,
    error::Error,
    options::Options,
    publish::{Address, Publish},
    session::Greeting,
    shared::{Connection, Shared},
    status::Status,
    watch::Watch,
};

struct Timeless;

impl Runtime for Timeless {
    fn spawn(&self, _: BoxFuture<'static, ()>) {
        unreachable!("each model starts its own driver");
    }

    fn sleep_until(&self, _: Instant) -> BoxFuture<'static, ()> {
        Box::pin(std::future::pending())
    }
}

/// A broker that answers at once, and gives each consumer two messages.
#[derive(Default)]
struct Echo {
    events: Vec<Event>,
    /// Arrives in the batch after the first.
    afterwards: Vec<Event>,
    published: u64,
    /// Whether the link breaks in place of confirming a publish.
    fragile: bool,
    acked: Arc<std::sync::Mutex<u64>>,
}

impl Echo {
    fn answer(&mut self, request: Request) {
        match request {
            Request::Publish { channel, .. } => {
                self.published += 1;
                let sequence = self.published;
                let confirm = Event::Confirm { channel, sequence, multiple: false, accepted: true };
                self.events.extend((!self.fragile).then_some(confirm));
            }
            Request::Settle { tag, verdict: Verdict::Ack, .. } => *self.acked.lock().unwrap() = tag,
            Request::Call { channel, call, .. } => {
                let reply = Box::new(Reply::Done(call.method()));
                self.events.push(Event::Reply { channel, reply });
                if let Call::Consume(consume) = *call {
                    self.events.extend([1, 2].map(|tag| Event::Deliver {
                        channel,
                        consumer: consume.tag.clone(),
                        tag,
                        redelivered: false,
                        message: Message::new("", "jobs", Properties::NONE, b"").unwrap(),
                    }));
                }
            }
            Request::Connection(request) if matches!(*request, ConnectionRequest::Close(_)) => {
                self.events.push(ConnectionEvent::CloseOk.into());
            }
            _ => {}
        }
    }
}

type Polled = Poll<Result<(), LinkError>>;

impl Link<Request, Event> for Echo {
    fn poll_send(&mut self, cx: &mut Context<'_>, batch: &mut Vec<Request>) -> Polled {
        if !batch.is_empty() {
            batch.drain(..).for_each(|request| self.answer(request));
            cx.waker().wake_by_ref();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_recv(&mut self, _: &mut Context<'_>, batch: &mut Vec<Event>) -> Polled {
        match (self.events.is_empty(), self.fragile && self.published > 0) {
            (true, true) => return Poll::Ready(Err(LinkError::Closed)),
            (true, false) => return Poll::Pending,
            (false, _) => batch.append(&mut self.events),
        }
        self.events.append(&mut self.afterwards);
        Poll::Ready(Ok(()))
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Polled {
        Poll::Ready(Ok(()))
    }
}

/// Loom's own stacks are too small for unoptimised futures.
fn spawn(work: impl FnOnce() + Send + 'static) -> thread::JoinHandle<()> {
    thread::Builder::new().stack_size(1 << 16).spawn(work).unwrap()
}

/// Runs `application` beside a driver, which must end once the connection is dropped.
fn check<F: Future<Output = ()> + 'static>(
    link: fn() -> Echo,
    application: fn(Arc<Connection>) -> F,
    acked_up_to: u64,
) {
    let mut model = loom::model::Builder::new();
    // `cargo xtask loom` asks for more.
    model.preemption_bound.get_or_insert(1);
    model.check(move || {
        let link = link();
        let acked = link.acked.clone();
        let greeting = Greeting { channel_max: 9, max_properties_len: 4096, ..Greeting::default() };
        let shared = Arc::new(Shared::new(Arc::new(Timeless)));
        shared.with(|session| session.connected(greeting));
        let driver =
            Driver::new(shared.clone(), Dialer::new([], Options::default().no_reconnect()));
        let link = Established { link: Box::new(link), greeting, events: Vec::new() };
        let threads = [
            spawn(move || block_on(driver.run(link))),
            spawn(move || block_on(application(Arc::new(Connection(shared))))),
        ];
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(*acked.lock().unwrap(), acked_up_to);
    });
}

fn publish(connection: &Arc<Connection>) -> Publish<'_, &'static str> {
    Publish::new(connection, Address::new("", "jobs"), "job")
}

#[test]
fn a_publish_wakes_the_driver_and_its_confirm_wakes_the_publisher() {
    async fn application(connection: Arc<Connection>) {
        publish(&connection).await.unwrap();
        publish(&connection).await.unwrap();
    }
    check(Echo::default, application, 0);
}

#[test]
fn an_abandoned_confirm_does_not_disturb_the_next() {
    async fn application(connection: Arc<Connection>) {
        drop(publish(&connection).pipelined().await.unwrap());
        publish(&connection).await.unwrap();
    }
    check(Echo::default, application, 0);
}

#[test]
fn a_publish_that_waits_while_blocked_is_woken() {
    async fn application(connection: Arc<Connection>) {
        publish(&connection).pipelined().await.unwrap().await.unwrap();
    }
    let blocked_for_a_while = || Echo {
        events: vec![ConnectionEvent::Blocked("low on memory".into()).into()],
        afterwards: vec![ConnectionEvent::Unblocked.into()],
        ..Echo::default()
    };
    check(blocked_for_a_while, application, 0);
}

#[test]
fn acks_from_two_threads_are_sent_before_the_connection_closes() {
    async fn application(connection: Arc<Connection>) {
        let builder = ConsumerBuilder::new(connection, Name::from_static("jobs"), false);
        let mut consumer = builder.start().await.unwrap();
        let first = consumer.next().await.unwrap().unwrap();
        let other = spawn(move || assert!(block_on(first.ack()).is_ok()));
        let second = consumer.next().await.unwrap().unwrap();
        other.join().unwrap();
        second.ack().await.unwrap();
    }
    check(Echo::default, application, 2);
}

#[test]
fn a_broken_link_wakes_publishers_and_watchers() {
    async fn application(connection: Arc<Connection>) {
        let watch = Watch::new(&connection.0);
        assert!(matches!(publish(&connection).await, Err(Error::OutcomeUnknown(_))));
        let seen: Vec<_> = watch.collect().await;
        assert!(matches!(seen[..], [Status::Connected, Status::Closed(Error::Disconnected(_))]));
    }
    check(|| Echo { fragile: true, ..Echo::default() }, application, 0);
}
