use std::{
    future::poll_fn,
    task::{Context, Poll, Waker},
    time::Duration,
};

use fairlane_core::{
    Link, Message, Properties,
    link::{LinkError, suite},
    protocol::{ConnectionEvent, Event, Request, Verdict},
};
use fairlane_transport_mem::{ManualRuntime, faulty_pair, pair};
use futures::executor::block_on;

const SECOND: Duration = Duration::from_secs(1);

fn ack(tag: u64) -> Request {
    Request::Settle { channel: 1, tag, multiple: false, verdict: Verdict::Ack }
}

fn opened() -> Event {
    ConnectionEvent::Opened.into()
}

fn send<O, I>(link: &mut Box<dyn Link<O, I>>, item: O) -> Poll<Result<(), LinkError>> {
    link.poll_send(&mut Context::from_waker(Waker::noop()), &mut vec![item])
}

fn sent<O, I>(link: &mut Box<dyn Link<O, I>>, item: O) {
    assert!(matches!(send(link, item), Poll::Ready(Ok(()))));
}

async fn receive<O, I>(link: &mut Box<dyn Link<O, I>>) -> Result<Vec<I>, LinkError> {
    let mut batch = Vec::new();
    poll_fn(|cx| link.poll_recv(cx, &mut batch)).await.map(|()| batch)
}

#[test]
fn passes_the_link_suite() {
    block_on(suite::run(async || pair()));
}

#[test]
fn passes_the_link_suite_when_it_could_be_faulty() {
    let runtime = ManualRuntime::new();
    block_on(suite::run(async || {
        let (client, broker, _) = faulty_pair(runtime.handle());
        (client, broker)
    }));
}

#[test]
fn hands_over_the_very_batch_that_was_sent() {
    let (mut client, mut broker) = pair();
    let mut batch = vec![ack(1), ack(2)];
    let address = batch.as_ptr();
    assert!(client.poll_send(&mut Context::from_waker(Waker::noop()), &mut batch).is_ready());
    let received = ManualRuntime::new().block_on(receive(&mut broker)).unwrap();
    assert_eq!((received.as_ptr(), received.len()), (address, 2));
}

#[test]
fn one_large_message_fills_it() {
    let (mut client, _broker) = pair();
    let message = Message::new("", "jobs", Properties::NONE, &vec![0; 1 << 20]).unwrap();
    sent(&mut client, Request::Publish { channel: 1, mandatory: false, message });
    assert!(send(&mut client, ack(1)).is_pending());
}

#[test]
fn the_last_acks_of_a_dropped_peer_come_before_any_error() {
    let (mut client, mut broker) = pair();
    sent(&mut client, ack(1));
    drop(client);
    sent(&mut broker, opened());
    assert_eq!(ManualRuntime::new().block_on(receive(&mut broker)).unwrap(), [ack(1)]);
    assert!(matches!(send(&mut broker, opened()), Poll::Ready(Err(LinkError::Closed))));
}

#[test]
fn a_cut_loses_what_is_on_its_way_and_wakes_both_ends() {
    let runtime = ManualRuntime::new();
    let (mut client, mut broker, faults) = faulty_pair(runtime.handle());
    sent(&mut client, ack(1));
    let waiting = runtime.spawn(async move { receive(&mut client).await });
    runtime.run_until_idle();
    faults.to_broker().cut();
    assert!(matches!(runtime.block_on(waiting), Err(LinkError::Io(_))));
    assert!(matches!(runtime.block_on(receive(&mut broker)), Err(LinkError::Io(_))));
    assert!(!faults.is_gone());
    drop(broker);
    assert!(faults.is_gone());
}

#[test]
fn a_stall_holds_back_items_and_the_close_in_its_direction() {
    let runtime = ManualRuntime::new();
    let (mut client, mut broker, faults) = faulty_pair(runtime.handle());
    faults.to_broker().stall();
    sent(&mut client, ack(1));
    sent(&mut broker, opened());
    assert_eq!(runtime.block_on(receive(&mut client)).unwrap(), [opened()]);
    drop(client);

    let mut task =
        runtime.spawn(async move { (receive(&mut broker).await, receive(&mut broker).await) });
    assert!(runtime.block_on_for(SECOND, &mut task).is_none());
    faults.resume();
    let (first, second) = runtime.block_on(task);
    assert_eq!(first.unwrap(), [ack(1)]);
    assert!(matches!(second, Err(LinkError::Closed)));
}

#[test]
fn a_delay_is_exact_and_shortening_it_keeps_order() {
    let runtime = ManualRuntime::new();
    let (mut client, mut broker, faults) = faulty_pair(runtime.handle());
    faults.delay(5 * SECOND);
    sent(&mut client, ack(1));
    runtime.advance(SECOND);
    sent(&mut client, ack(2));
    faults.delay(Duration::ZERO);
    sent(&mut client, ack(3));
    drop(client);

    assert_eq!(runtime.block_on(receive(&mut broker)).unwrap(), [ack(1)]);
    assert_eq!(runtime.elapsed(), 5 * SECOND);
    assert_eq!(runtime.block_on(receive(&mut broker)).unwrap(), [ack(2), ack(3)]);
    assert_eq!(runtime.elapsed(), 6 * SECOND);
    assert!(matches!(runtime.block_on(receive(&mut broker)), Err(LinkError::Closed)));
}
