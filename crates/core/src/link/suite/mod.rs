//! The tests that every [`Link`](super::Link) must pass.
//!
//! ```
//! use fairlane_core::link::{BatchLink, Link, LinkError, Weighed, suite};
//! use futures::{SinkExt, StreamExt, channel::mpsc};
//!
//! fn end<Out: Weighed + Send + 'static, In: Send + 'static>(
//!     sender: mpsc::Sender<Vec<Out>>,
//!     receiver: mpsc::Receiver<Vec<In>>,
//! ) -> Box<dyn Link<Out, In>> {
//!     let sink = sender.sink_map_err(|_| LinkError::Closed);
//!     Box::new(BatchLink::new(sink, receiver.map(Ok::<_, LinkError>)))
//! }
//!
//! futures::executor::block_on(suite::run(async || {
//!     let (requests, events) = (mpsc::channel(4), mpsc::channel(4));
//!     (end(requests.0, events.1), end(events.0, requests.1))
//! }));
//! ```

mod end;
mod script;

use std::{
    fmt::Debug,
    panic::resume_unwind,
    sync::mpsc,
    thread::{self, Scope, ScopedJoinHandle},
};

use self::{
    end::End,
    script::{Turn, deliver, publish},
};
use super::{BrokerLink, ClientLink};
use crate::protocol::{Event, Request};

/// The body length of the messages that fill a link.
const BULKY: usize = 32 << 10;
/// A link that takes this many of them (64 MiB) while nobody reads counts as unbounded.
const UNBOUNDED: u64 = 2048;

type Client = End<Request, Event>;
type Broker = End<Event, Request>;
/// Makes the item of this number, with a body of this length.
type Item<T> = fn(u64, usize) -> T;

/// Checks links made by `pair`, which returns the two ends of a new link each time.
///
/// The checks cover every kind of item, order in both directions at once, pushing back, waits that
/// are given up, closing and dropping. Each end runs on a thread of its own, and the caller's
/// executor is free meanwhile to drive what lies under the link.
///
/// # Panics
///
/// At the first check that fails, or if a link leaves its owner waiting for 30 seconds.
pub async fn run(mut pair: impl AsyncFnMut() -> (ClientLink, BrokerLink)) {
    let checks: [fn((Client, Broker)); 10] = [
        |ends| drop(converse(ends, &script::working_day())),
        keeps_order_both_ways_at_once,
        |ends| appends_to_the_batch(ends, publish),
        |(client, broker)| appends_to_the_batch((broker, client), deliver),
        |ends| pushes_back_and_loses_nothing(ends, publish),
        |(client, broker)| pushes_back_and_loses_nothing((broker, client), deliver),
        |ends| closes_after_what_it_took(ends, publish),
        |(client, broker)| closes_after_what_it_took((broker, client), deliver),
        |ends| ends_when_dropped(ends, deliver),
        |(client, broker)| ends_when_dropped((broker, client), publish),
    ];
    for check in checks {
        let (client, broker) = pair().await;
        let ends = (End::new(client), End::new(broker));
        blocking::unblock(move || check(converse(ends, &script::opening()))).await;
    }
}

/// Runs the two sides at once, on threads whose names tell which check a panic is from.
fn together(check: &str, one: impl FnOnce() + Send, other: impl FnOnce() + Send) {
    fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        check: &str,
        side: impl FnOnce() + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, ()> {
        let thread = thread::Builder::new().name(format!("a link {check}"));
        thread.spawn_scoped(scope, side).expect("a test can start two threads")
    }
    thread::scope(|scope| {
        for side in [start(scope, check, one), start(scope, check, other)] {
            side.join().unwrap_or_else(|panic| resume_unwind(panic));
        }
    });
}

fn converse((mut client, mut broker): (Client, Broker), turns: &[Turn]) -> (Client, Broker) {
    together(
        "carries a conversation unchanged",
        || {
            for (requests, events) in turns.iter().cloned() {
                client.queue(requests);
                client.expect(events);
            }
        },
        || {
            for (requests, events) in turns.iter().cloned() {
                broker.expect(requests);
                broker.queue(events);
            }
            broker.send([]);
        },
    );
    (client, broker)
}

fn keeps_order_both_ways_at_once((mut client, mut broker): (Client, Broker)) {
    fn trade<Out, In: Debug + PartialEq>(end: &mut End<Out, In>, out: Item<Out>, of: Item<In>) {
        let numbers = || (1..=2000).map(|number| (number, number as usize % 300));
        end.queue(numbers().map(|(number, len)| out(number, len)));
        end.expect(numbers().map(|(number, len)| of(number, len)));
        end.send([]);
    }
    together(
        "keeps order both ways at once",
        || trade(&mut client, publish, deliver),
        || trade(&mut broker, deliver, publish),
    );
}

/// What travels over a link.
trait Cargo: Debug + PartialEq + Send {}

impl Cargo for Request {}
impl Cargo for Event {}

fn appends_to_the_batch<A: Cargo, B: Cargo>(ends: (End<A, B>, End<B, A>), item: Item<A>) {
    let (mut sender, mut receiver) = ends;
    together(
        "appends to the batch that it is given",
        || sender.send([item(1, 8)]),
        || receiver.expect_appended(|| item(0, 8), item(1, 8)),
    );
}

fn pushes_back_and_loses_nothing<A: Cargo, B: Cargo>(ends: (End<A, B>, End<B, A>), item: Item<A>) {
    let (mut sender, mut receiver) = ends;
    let (tell, told) = mpsc::channel();
    let (sender, receiver) = (&mut sender, &mut receiver);
    together(
        "pushes back when full, and loses nothing",
        move || {
            let offered = (1..=UNBOUNDED).find(|&n| sender.offer(item(n, BULKY)).is_pending());
            let offered = offered.expect("a link that nobody reads fills up");
            let total = offered + 8;
            tell.send(total).expect("the receiver waits for this");
            sender.send((offered + 1..=total).map(|number| item(number, BULKY)));
        },
        move || {
            let total = told.recv().expect("the sender has filled the link");
            receiver.expect((1..=total).map(|number| item(number, BULKY)));
        },
    );
}

fn closes_after_what_it_took<A: Cargo, B: Cargo>(ends: (End<A, B>, End<B, A>), item: Item<A>) {
    let (mut sender, mut receiver) = ends;
    let items = move || (1..=100).map(move |number| item(number, 1000));
    together(
        "closes after what it has taken",
        move || {
            sender.send(items());
            sender.close();
        },
        move || {
            receiver.expect(items());
            receiver.expect_end();
        },
    );
}

fn ends_when_dropped<A: Cargo, B: Cargo>(ends: (End<A, B>, End<B, A>), item: Item<B>) {
    let (dropped, mut other) = ends;
    together(
        "ends when its peer is dropped",
        move || {
            other.expect_end();
            other.expect_failure((1..=UNBOUNDED).map(|number| item(number, BULKY)));
        },
        move || drop(dropped),
    );
}
