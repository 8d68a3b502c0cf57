//! What a link allocates, keeps and asks of its stream.

use std::fmt::Debug;

use allocation_counter::measure;
use fairlane_core::protocol::Event;

use crate::{
    frames::{ack, body, header, job, publish},
    rig::{Broker, Client, Rig, delivery},
};

/// An open broker on a thread whose shared buffers have already grown.
fn warm_broker() -> Broker {
    let mut broker = Broker::open();
    broker.receive(&job(1, &[0; 100_000]).repeat(20));
    broker.send((0..5000).map(|tag| delivery(tag, b"warm")));
    broker
}

/// Receives what the pipe holds, into a batch that needs no growing.
fn drain<Out, In: Debug>(rig: &mut Rig<Out, In>, batch: &mut Vec<In>) {
    while !rig.pipe.state().unread.is_empty() {
        let _ = rig.poll(|link, cx| link.poll_recv(cx, batch)).map(Result::unwrap);
    }
}

#[test]
fn receiving_allocates_only_the_messages() {
    let (mut broker, mut client) = (warm_broker(), Client::open());
    let (mut requests, mut events) = (Vec::with_capacity(200), Vec::with_capacity(100));
    broker.pipe.feed(&[job(1, b"small"), ack(1)].concat().repeat(100));
    assert_eq!(measure(|| drain(&mut broker, &mut requests)).count_total, 100);

    client.receive(&broker.send([delivery(1, b"first")]));
    client.pipe.feed(&broker.send((0..100).map(|tag| delivery(tag, b"small"))));
    assert_eq!(measure(|| drain(&mut client, &mut events)).count_total, 100);
}

#[test]
fn sending_allocates_nothing_and_writes_once() {
    let mut broker = warm_broker();
    let mut batch: Vec<_> = (0..100).map(|tag| delivery(tag, b"small")).collect();
    broker.pipe.state().written.reserve(1 << 20);
    broker.pipe.state().writes = 0;
    assert_eq!(measure(|| assert!(broker.poll_send(&mut batch).is_ready())).count_total, 0);
    assert_eq!(broker.pipe.state().writes, 1);
}

#[test]
fn a_large_body_is_not_copied_to_be_sent() {
    let mut broker = warm_broker();
    let mut batch = vec![delivery(1, &vec![0; 4 << 20])];
    broker.pipe.state().written.reserve(5 << 20);
    assert!(measure(|| assert!(broker.poll_send(&mut batch).is_ready())).bytes_total < 10_000);
}

#[test]
fn a_link_keeps_nothing_once_its_traffic_has_passed() {
    let mut broker = warm_broker();
    let bytes = [publish(1), header(1, 200_000), body(1, &[0; 100_000]).repeat(2)].concat();
    let traffic = measure(|| {
        assert_eq!(bytes.chunks(50_001).flat_map(|piece| broker.receive(piece)).count(), 1);
        broker.send([delivery(1, &[0; 10_000])]);
    });
    assert_eq!(traffic.bytes_current, 0);
}

#[test]
fn an_idle_link_is_small() {
    let _warm = warm_broker();
    let mut idle = None;
    let bytes = measure(|| idle = Some(Broker::open().link)).bytes_current;
    assert!(bytes < 2048, "{bytes} bytes, with the test's pipe and runtime");
}

#[test]
fn a_declared_size_allocates_nothing() {
    let mut broker = warm_broker();
    let bytes = [&publish(1), &header(1, 16 << 20), &body(1, &[0; 100_000])[..10]].concat();
    assert!(measure(|| assert_eq!(broker.receive(&bytes), [])).bytes_max < 4096);
}

#[test]
fn a_refused_body_is_not_kept() {
    let (mut broker, piece) = (warm_broker(), body(1, &[0; 100_000]));
    assert_eq!(broker.receive(&[publish(1), header(1, 1 << 30)].concat()).len(), 1);
    let skipping = measure(|| (0..100).for_each(|_| assert_eq!(broker.receive(&piece), [])));
    assert!(skipping.bytes_max < 300_000, "{skipping:?}");
}

#[test]
fn a_quiet_stream_is_not_asked_again_until_it_calls_back() {
    let mut broker = Broker::open();
    broker.receive(&[]);
    let calls = |state: &crate::pipe::State| (state.reads, state.writes);
    let before = calls(&broker.pipe.state());
    for _ in 0..10 {
        broker.receive(&[]);
        broker.send(Vec::<Event>::new());
    }
    assert_eq!(calls(&broker.pipe.state()), before);
}

#[test]
fn a_flood_comes_in_bounded_batches() {
    let mut broker = Broker::open();
    broker.pipe.feed(&ack(1).repeat(100_000));
    for _ in 0..10 {
        let mut batch = Vec::new();
        assert!(broker.poll(|link, cx| link.poll_recv(cx, &mut batch)).is_ready());
        assert!(batch.len() < 4000, "{}", batch.len());
    }
}

#[test]
fn a_full_socket_leaves_the_rest_of_the_batch_with_the_owner() {
    for (len, most) in [(10, 2000), (100_000, 10)] {
        let mut broker = Broker::open();
        broker.pipe.set_room(Some(0));
        let mut batch = vec![delivery(1, &vec![0; len]); 10_000];
        for _ in 0..10 {
            assert!(broker.poll_send(&mut batch).is_pending());
        }
        assert!(10_000 - batch.len() < most, "{} are left", batch.len());
    }
}
