//! A real port on the test broker.

use std::{
    future::poll_fn,
    io,
    net::Ipv4Addr,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering},
    task::Poll,
};

use fairlane_core::Runtime;

use super::broker::TestBroker;
use crate::{
    net::{ListenOptions, accept},
    runtime::DefaultRuntime,
};

impl TestBroker {
    /// Listens on a free loopback port, for code that uses another AMQP client, and returns its
    /// URL. The port stays the same through crashes and restarts.
    ///
    /// This alone takes threads and real time. From now on a background thread runs the broker and
    /// spawned tasks too, so the test may block. Heartbeats go by the real clock, and the virtual
    /// one moves only in [`advance`](Self::advance).
    pub fn open_port(&self) -> io::Result<String> {
        let listener = accept::bind((Ipv4Addr::LOCALHOST, 0), false)?;
        let url = format!("amqp://guest:guest@{}/%2F", listener.local_addr()?);
        let (incoming, stage) = (accept::incoming(listener)?, self.stage.clone());
        self.ports.spawn(
            &DefaultRuntime,
            accept::accept_all(&DefaultRuntime, incoming, move |socket, peer| {
                if let Some(broker) = stage.current() {
                    ListenOptions::default().serve(&broker, Arc::new(DefaultRuntime), socket, peer);
                }
            }),
        );
        if !self.has_port.swap(true, Ordering::Relaxed) {
            let clock = self.clock();
            self.ports.spawn(
                &DefaultRuntime,
                poll_fn(move |cx| {
                    // The panic of a spawned task has been printed, and awaiting the task repeats it.
                    let _ = catch_unwind(AssertUnwindSafe(|| clock.assist(cx)));
                    Poll::Pending
                }),
            );
        }
        Ok(url)
    }
}
