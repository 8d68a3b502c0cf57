//! The last frames get through.

use std::time::Duration;

use fairlane_core::protocol::{ConnectionEvent, ConnectionRequest, Fault};

use crate::{
    frames::{ack, body, job, method, on, raw},
    rig::{Broker, delivery},
};

fn close_ok() -> Vec<u8> {
    on(0, method!(connection::CloseOk))
}

#[test]
fn after_a_fault_only_the_answer_to_the_close_is_heard() {
    let mut broker = Broker::open();
    let fault = broker.fault(&[body(1, b"stray"), ack(1), job(1, b"late")].concat());
    broker.send([ConnectionEvent::Close(fault)]);
    let rest = [raw(9, 9, b"junk"), ack(2), close_ok()].concat();
    assert_eq!(broker.receive(&rest), [ConnectionRequest::CloseOk.into()]);
    assert!(broker.is_closed());
}

#[test]
fn a_close_that_was_read_along_with_a_bad_frame_is_not_lost() {
    let mut broker = Broker::open();
    broker.fault(&[body(1, b"stray"), on(0, method!(connection::Close))].concat());
    assert_eq!(broker.receive(&[]).len(), 1);
}

#[test]
fn a_fault_in_the_framing_is_final() {
    let mut broker = Broker::open();
    let fault = broker.fault(&[0xFF; 20]);
    assert_eq!(broker.fault(&close_ok()), fault);
}

#[test]
fn an_unanswered_close_drains_input_until_the_peer_hangs_up() {
    let mut broker = Broker::open();
    let fault = broker.fault(&vec![0xFF; 1 << 20]);
    assert_ne!(broker.send([ConnectionEvent::Close(fault)]), b"");
    assert!(!broker.is_closed());
    assert!(broker.pipe.state().is_shut && broker.pipe.state().unread.is_empty());
    broker.was_woken();
    broker.pipe.hang_up();
    assert!(broker.was_woken() && broker.is_closed());
}

#[test]
fn a_peer_that_closes_may_still_send_until_it_hangs_up() {
    let mut broker = Broker::open();
    broker.receive(&on(0, method!(connection::Close)));
    assert_eq!(broker.send([ConnectionEvent::CloseOk]), close_ok());
    broker.pipe.feed(&ack(1));
    assert!(!broker.is_closed() && broker.pipe.state().unread.is_empty());
    broker.pipe.hang_up();
    assert!(broker.is_closed());
}

#[test]
fn a_peer_that_keeps_sending_is_given_one_second() {
    let mut broker = Broker::open();
    broker.send([ConnectionEvent::Close(Fault::goodbye())]);
    for _ in 0..10 {
        broker.pipe.feed(&ack(1));
        assert!(!broker.is_closed());
        broker.runtime.advance(Duration::from_millis(100));
    }
    assert!(broker.is_closed());
}

#[test]
fn closing_first_writes_what_was_taken() {
    let mut broker = Broker::open();
    broker.pipe.set_room(Some(3));
    assert!(broker.poll_send(&mut vec![delivery(1, b"last")]).is_pending());
    assert!(!broker.is_closed() && !broker.pipe.state().is_shut);
    broker.pipe.set_room(None);
    assert!(broker.is_closed() && broker.pipe.state().is_shut);
    assert_eq!(broker.pipe.take_written(), Broker::open().send([delivery(1, b"last")]));
}
