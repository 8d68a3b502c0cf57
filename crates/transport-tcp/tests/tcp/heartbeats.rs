//! Heartbeats, on a manual clock.

use std::{fmt::Debug, time::Duration};

use fairlane_core::{link::LinkError, protocol::ConnectionEvent};
use fairlane_transport_tcp::{BrokerOptions, ClientOptions};

use crate::{
    frames::{HEARTBEAT, ack},
    rig::{Broker, Client, FRAME_MAX, Rig, acked},
};

const TIMEOUT: u16 = 10;
const SECOND: Duration = Duration::from_secs(1);

fn broker() -> Broker {
    Broker::tuning(&BrokerOptions::default(), &[]).tuned(FRAME_MAX, TIMEOUT)
}

/// Polls as an owner does, only when woken, for up to `seconds`. Returns when each heartbeat was
/// sent, and when the peer was given up on.
fn watch<Out, In: Debug>(rig: &mut Rig<Out, In>, seconds: u64) -> (Vec<u64>, Option<u64>) {
    let (mut beats, end) = (Vec::new(), rig.runtime.elapsed() + Duration::from_secs(seconds));
    loop {
        let now = rig.runtime.elapsed().as_secs();
        if rig.send(Vec::<Out>::new()) == HEARTBEAT {
            beats.push(now);
        }
        if let Some(error) = rig.try_receive(&[]).1 {
            assert!(matches!(error, LinkError::TimedOut), "{error}");
            return (beats, Some(now));
        }
        while !rig.was_woken() {
            if rig.runtime.elapsed() >= end {
                return (beats, None);
            }
            rig.runtime.advance(SECOND);
        }
    }
}

#[test]
fn both_ends_beat_twice_per_timeout_and_give_up_after_two() {
    let expected = (vec![5, 10, 15, 20], Some(20));
    assert_eq!(watch(&mut broker(), 60), expected);
    let mut client = Client::logged_in(&ClientOptions::default(), &[]).tuned(FRAME_MAX, TIMEOUT);
    assert_eq!(watch(&mut client, 60), expected);
}

#[test]
fn without_heartbeats_no_timer_is_set() {
    let mut broker = Broker::open();
    assert_eq!(watch(&mut broker, 1000), (vec![], None));
    assert_eq!(broker.runtime.until_next_deadline(), None);
}

#[test]
fn any_traffic_counts_as_a_heartbeat() {
    let mut broker = broker();
    assert_eq!(watch(&mut broker, 4), (vec![], None));
    broker.send([ConnectionEvent::Unblocked]);
    broker.receive(&ack(1)[..1]);
    assert_eq!(watch(&mut broker, 60), (vec![9, 14, 19, 24], Some(24)));
}

#[test]
fn a_peer_that_beats_is_kept() {
    let mut broker = broker();
    for _ in 0..10 {
        assert_eq!(watch(&mut broker, 19).1, None);
        assert_eq!(broker.receive(HEARTBEAT), []);
    }
}

#[test]
fn silence_does_not_count_while_the_owner_is_not_reading() {
    let mut broker = broker();
    broker.pipe.feed(&ack(1));
    let mut batch = Vec::new();
    assert!(broker.poll(|link, cx| link.poll_recv(cx, &mut batch)).is_ready());
    broker.runtime.advance(100 * SECOND);
    assert_eq!(watch(&mut broker, 60).1, Some(120));
}

#[test]
fn input_that_the_stream_has_not_announced_yet_is_not_silence() {
    let mut broker = broker();
    broker.receive(&[]);
    broker.pipe.state().unread.extend(ack(1));
    broker.runtime.advance(100 * SECOND);
    assert_eq!(broker.receive(&[]), [acked(1)]);
}

#[test]
fn heartbeats_do_not_pile_up_behind_a_full_socket() {
    let mut broker = broker();
    broker.pipe.set_room(Some(0));
    for _ in 0..100 {
        broker.runtime.advance(5 * SECOND);
        assert!(broker.poll_send(&mut Vec::new()).is_pending());
    }
    broker.pipe.set_room(None);
    assert_eq!(watch(&mut broker, 1).0, [500]);
}
