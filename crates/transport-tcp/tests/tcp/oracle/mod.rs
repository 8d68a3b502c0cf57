//! The codec agrees with `amq-protocol`, byte for byte and in both directions.
//!
//! The methods that open a connection are compared in `handshake`.

mod events;
mod generate;
mod requests;

use std::{collections::BTreeSet, fmt::Debug};

use amq_protocol::{
    frame::AMQPFrame,
    protocol::{AMQPClass, parse_class},
};
use fairlane_core::protocol::ReplyCode;
use fastrand::Rng;

use crate::{
    frames::{encode, on},
    rig::{Broker, Client, Rig},
};

const SEEDS: u64 = 64;

/// `close!(channel, fault)`: the method that closes a channel or connection with that fault.
macro_rules! close {
    ($class:ident, $fault:ident) => {
        crate::frames::method!($class::Close {
            reply_code: $fault.code.0,
            reply_text: $fault.text.as_str().into(),
            class_id: $fault.method.class,
            method_id: $fault.method.method,
        })
    };
}
use close;

/// An item, and the frames that say the same.
struct Case<T> {
    item: T,
    id: (u16, u16),
    bytes: Vec<u8>,
}

impl<T> Case<T> {
    fn new(item: T, channel: u16, method: AMQPClass) -> Self {
        Self { item, id: id(&method), bytes: on(channel, method) }
    }

    fn then(mut self, content: Vec<AMQPFrame>) -> Self {
        content.iter().for_each(|frame| self.bytes.extend(encode(frame)));
        self
    }
}

fn id(method: &AMQPClass) -> (u16, u16) {
    (method.get_amqp_class_id(), method.get_amqp_method_id())
}

fn check<T: Debug + PartialEq, U: Debug>(
    cases: fn(&mut Rng) -> Vec<Case<T>>,
    sender: fn() -> Rig<T, U>,
    receiver: fn() -> Rig<U, T>,
) {
    for seed in 0..SEEDS {
        let (mut sender, mut receiver) = (sender(), receiver());
        for Case { item, id, bytes } in cases(&mut Rng::with_seed(seed)) {
            assert_eq!(receiver.receive(&bytes), std::slice::from_ref(&item), "seed {seed}");
            assert!(sender.send([item]) == bytes, "method {id:?} differs, with seed {seed}");
        }
    }
}

#[test]
fn requests_agree() {
    check(requests::all, Client::open, Broker::open);
}

#[test]
fn events_agree() {
    check(events::all, Broker::open, Client::open);
}

/// Every method that `amq-protocol` knows, with zeros in its fields.
fn every_method() -> impl Iterator<Item = AMQPClass> {
    let ids = (0..=100).flat_map(|class| (0..=130).map(move |method| [0, class, 0, method]));
    ids.filter_map(|id| Some(parse_class(&[&id[..], &[0; 32]].concat()[..]).ok()?.1))
}

fn ids<T>(cases: fn(&mut Rng) -> Vec<Case<T>>) -> BTreeSet<(u16, u16)> {
    cases(&mut Rng::with_seed(0)).iter().map(|case| case.id).collect()
}

#[test]
fn the_cases_cover_every_method_after_the_handshake() {
    let covered = &ids(requests::all) | &ids(events::all);
    let left: BTreeSet<_> =
        every_method().map(|m| id(&m)).filter(|id| !covered.contains(id)).collect();
    assert_eq!(left, [10, 11, 20, 21, 30, 31, 40, 41].map(|method| (10, method)).into());
}

#[test]
fn every_other_method_is_refused_by_its_id() {
    fn refuses<T: Debug, U>(known: &BTreeSet<(u16, u16)>, receiver: fn() -> Rig<U, T>) {
        for method in every_method() {
            let id = id(&method);
            let places = [(0, ReplyCode::CHANNEL_ERROR), (1, ReplyCode::COMMAND_INVALID)];
            for (channel, code) in places {
                if !known.contains(&id) || (id.0 == 10) != (channel == 0) {
                    let fault = receiver().fault(&on(channel, method.clone()));
                    assert_eq!((fault.code, (fault.method.class, fault.method.method)), (code, id));
                }
            }
        }
    }
    refuses(&ids(requests::all), Broker::open);
    refuses(&ids(events::all), Client::open);
}
