//! Shutdowns, crashes and failed disks.

use std::time::Duration;

use fairlane_core::protocol::{Call, ReplyCode, Request};
use fairlane_store::MemoryDisk;
use fairlane_transport_mem::ManualRuntime;

use crate::peer::{Peer, ack_all, consume, publish, start_on};

/// Whether each message in `jobs` comes back from `disk` marked redelivered.
fn recovered(runtime: &ManualRuntime, disk: &MemoryDisk) -> Vec<bool> {
    let mut worker = Peer::ready(runtime, &start_on(runtime, disk));
    worker.send([consume(false)]);
    worker.deliveries()
}

/// Publishes two messages, of which it then holds the first.
fn hold_one_of_two(peer: &mut Peer<'_>) {
    peer.send([
        Request::call(1, Call::Qos { prefetch: 1, global: false }),
        publish(1),
        publish(1),
        consume(false),
    ]);
    assert_eq!((peer.confirmed(), peer.deliveries()), (Some(2), vec![false]));
}

#[test]
fn a_shutdown_tells_the_clients_and_marks_only_what_was_delivered() {
    let (runtime, disk) = (ManualRuntime::new(), MemoryDisk::new());
    let broker = start_on(&runtime, &disk);
    let mut peer = Peer::ready(&runtime, &broker);
    hold_one_of_two(&mut peer);
    runtime.block_on(broker.shutdown()).unwrap();
    assert_eq!(peer.fault().unwrap().code, ReplyCode::CONNECTION_FORCED);
    disk.cut_power();
    assert_eq!(recovered(&runtime, &disk), [true, false]);
}

#[test]
fn a_shutdown_waits_for_the_round_that_is_running() {
    let (runtime, disk) = (ManualRuntime::new(), MemoryDisk::new());
    let broker = start_on(&runtime, &disk);
    let mut peer = Peer::ready(&runtime, &broker);
    runtime.set_blocking_latency(Duration::from_secs(5)..=Duration::from_secs(5));
    peer.send([publish(1)]);
    peer.send([publish(1)]);
    assert_eq!(peer.confirmed(), None);
    runtime.block_on(broker.shutdown()).unwrap();
    disk.cut_power();
    assert_eq!(recovered(&ManualRuntime::new(), &disk), [false, false]);
}

#[test]
fn dropping_a_broker_closes_its_store() {
    let (runtime, disk) = (ManualRuntime::new(), MemoryDisk::new());
    hold_one_of_two(&mut Peer::ready(&runtime, &start_on(&runtime, &disk)));
    runtime.run_until_idle();
    disk.cut_power();
    assert_eq!(recovered(&runtime, &disk), [true, false]);
}

#[test]
fn a_crash_keeps_what_was_confirmed_and_acks_reach_the_disk_by_themselves() {
    let (runtime, disk) = (ManualRuntime::new(), MemoryDisk::new());
    let broker = start_on(&runtime, &disk);
    let mut peer = Peer::ready(&runtime, &broker);
    hold_one_of_two(&mut peer);
    peer.send([ack_all()]);
    runtime.advance(Duration::from_millis(500));
    broker.abort();
    disk.cut_power();
    assert!(peer.fault().is_none() && peer.ended);
    assert_eq!(recovered(&runtime, &disk), [true]);
}

#[test]
fn after_a_failed_write_or_sync_nothing_is_confirmed_and_the_broker_stops() {
    for fail in [MemoryDisk::fail_write_after, MemoryDisk::fail_sync_after] {
        let (runtime, disk) = (ManualRuntime::new(), MemoryDisk::new());
        let broker = start_on(&runtime, &disk);
        let mut peer = Peer::ready(&runtime, &broker);
        fail(&disk, 0);
        peer.send([publish(1)]);
        assert_eq!(
            (peer.confirmed(), peer.fault().unwrap().code),
            (None, ReplyCode::INTERNAL_ERROR)
        );
        runtime.block_on(broker.stopping());
        assert_eq!(runtime.block_on(broker.shutdown()).unwrap_err().virtual_host(), "/");
    }
}
