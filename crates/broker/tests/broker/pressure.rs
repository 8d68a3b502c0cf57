//! At the memory budget or a full disk, publishers wait and consumers go on.

use std::{iter::repeat_with, time::Duration};

use fairlane_broker::{Broker, Shortage};
use fairlane_core::{
    engine::Limits,
    protocol::{ConnectionEvent, PUBLISH_WINDOW, Request},
};
use fairlane_store::MemoryDisk;
use fairlane_transport_mem::ManualRuntime;

use crate::peer::{Peer, ack_all, consume, publish, start, start_on};

const BUDGET: usize = 4 << 20;
const SIZE: usize = 64 << 10;

fn small_broker(runtime: &ManualRuntime) -> Broker {
    let mut limits = Limits::default();
    limits.memory_budget = BUDGET;
    start(runtime, |it| it.limits(limits))
}

fn flood(bytes: usize) -> impl Iterator<Item = Request> {
    std::iter::repeat_n(publish(SIZE), bytes / SIZE)
}

fn blocked(shortage: Shortage) -> ConnectionEvent {
    ConnectionEvent::Blocked(shortage.to_string())
}

#[test]
fn a_publisher_that_ignores_the_block_is_no_longer_read_and_loses_nothing() {
    let runtime = ManualRuntime::new();
    let broker = small_broker(&runtime);
    let mut publisher = Peer::ready(&runtime, &broker);
    publisher.send(flood(32 << 20));
    assert_eq!(publisher.news(), [blocked(Shortage::Memory)]);
    assert!(!publisher.unsent.is_empty());
    assert!(broker.memory() < 2 * BUDGET + PUBLISH_WINDOW, "{} bytes are held", broker.memory());

    let mut worker = Peer::ready(&runtime, &broker);
    worker.send([consume(true)]);
    let step = || {
        publisher.send([]);
        worker.deliveries().len()
    };
    assert_eq!(repeat_with(step).take_while(|count| *count > 0).sum::<usize>(), 512);
    assert_eq!(publisher.confirmed(), Some(512));
    assert_eq!(publisher.news().pop(), Some(ConnectionEvent::Unblocked));
    assert_eq!(worker.news(), []);
}

#[test]
fn acks_get_through_behind_a_window_of_publishes_or_one_large_message() {
    for after_the_block in [flood(PUBLISH_WINDOW - SIZE).collect(), vec![publish(16 << 20)]] {
        let runtime = ManualRuntime::new();
        let broker = small_broker(&runtime);
        let mut both = Peer::ready(&runtime, &broker);
        both.send([consume(false)]);
        while broker.shortage().is_none() {
            both.send([publish(SIZE)]);
            both.deliveries();
        }
        both.send(after_the_block);
        both.deliveries();
        both.send([ack_all()]);
        assert_eq!(both.news(), [blocked(Shortage::Memory), ConnectionEvent::Unblocked]);
    }
}

#[test]
fn allowances_of_many_connections_together_are_bounded() {
    let runtime = ManualRuntime::new();
    let broker = small_broker(&runtime);
    for _ in 0..40 {
        Peer::ready(&runtime, &broker).send(flood(PUBLISH_WINDOW));
    }
    assert!((64 << 20..72 << 20).contains(&broker.memory()), "{} bytes are held", broker.memory());
}

#[test]
fn a_consumer_that_stops_reading_holds_up_nobody() {
    let runtime = ManualRuntime::new();
    let broker = small_broker(&runtime);
    let [mut stuck, mut worker, mut publisher] =
        std::array::from_fn(|_| Peer::ready(&runtime, &broker));
    stuck.send([consume(true)]);
    worker.send([consume(true)]);
    let step = || {
        publisher.send([publish(SIZE)]);
        worker.deliveries().len()
    };
    let done: usize = repeat_with(step).take(500).sum();
    assert!(done > 450, "the stuck consumer took {}", 500 - done);
    assert_eq!(publisher.news(), []);
}

#[test]
fn on_a_full_disk_publishers_wait_consumers_go_on_and_it_recovers() {
    let (runtime, disk) = (ManualRuntime::new(), MemoryDisk::new());
    let broker = start_on(&runtime, &disk);
    let [mut publisher, mut worker] = std::array::from_fn(|_| Peer::ready(&runtime, &broker));
    disk.set_capacity(Some(disk.used() + (1 << 20)));
    let mut published = 0;
    while publisher.news().is_empty() {
        publisher.send([publish(4096)]);
        published += 1;
    }
    assert_eq!(broker.shortage(), Some(Shortage::Disk));

    worker.send([consume(false)]);
    assert_eq!(worker.deliveries().len() as u64, published);
    worker.send([ack_all()]);
    runtime.advance(Duration::from_secs(2));
    assert_eq!(
        (publisher.news(), publisher.confirmed()),
        (vec![ConnectionEvent::Unblocked], Some(published))
    );
}
