//! Both ends on real sockets.

use std::{
    net::{TcpListener, TcpStream},
    sync::Arc,
    time::Instant,
};

use async_io::{Async, Timer};
use fairlane_core::{
    Runtime,
    link::{BrokerLink, ClientLink, Peer, suite},
};
use fairlane_transport_tcp::{BrokerOptions, ClientOptions, Stream, broker_link, client_link};
use futures::{FutureExt, future::BoxFuture};

struct Timers;

impl Runtime for Timers {
    fn spawn(&self, _: BoxFuture<'static, ()>) {
        panic!("a link spawns nothing");
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        Timer::at(deadline).map(drop).boxed()
    }
}

/// The client's socket, and the broker's.
pub(crate) fn socket_pair() -> [Async<TcpStream>; 2] {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    [client, listener.accept().unwrap().0].map(|socket| {
        socket.set_nodelay(true).unwrap();
        Async::new(socket).unwrap()
    })
}

pub(crate) fn links(client: impl Stream, broker: impl Stream) -> (ClientLink, BrokerLink) {
    (
        client_link(client, Peer::Unknown, Arc::new(Timers), &ClientOptions::default()),
        broker_link(broker, Peer::Unknown, Arc::new(Timers), &BrokerOptions::default()),
    )
}

#[test]
fn passes_the_link_suite() {
    futures::executor::block_on(suite::run(async || {
        let [client, broker] = socket_pair();
        links(client, broker)
    }));
}
