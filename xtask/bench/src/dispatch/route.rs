//! The way from a worker to its broker, in virtual time.

use std::task::{Context, Poll};
use std::time::Duration;

use fairlane::link::{ClientLink, Connector, Link, LinkError, faulty_pair};
use fairlane::protocol::{ConnectionEvent, Event, Request};
use fairlane::{Broker, async_trait};

pub(super) struct Route {
    pub(super) broker: Broker,
    pub(super) round_trip: Duration,
    pub(super) has_extensions: bool,
}

#[async_trait]
impl Connector for Route {
    async fn connect(&self) -> Result<ClientLink, LinkError> {
        let (client_end, broker_end, faults) = faulty_pair(self.broker.runtime().clone());
        faults.delay(self.round_trip / 2);
        self.broker.serve(broker_end);
        Ok(if self.has_extensions { client_end } else { Box::new(PlainAmqp(client_end)) })
    }
}

/// Hides the broker's extensions, so that the client says no more than a stock one would.
struct PlainAmqp(ClientLink);

type Progress = Poll<Result<(), LinkError>>;

impl Link<Request, Event> for PlainAmqp {
    fn poll_send(&mut self, cx: &mut Context<'_>, batch: &mut Vec<Request>) -> Progress {
        self.0.poll_send(cx, batch)
    }

    fn poll_recv(&mut self, cx: &mut Context<'_>, batch: &mut Vec<Event>) -> Progress {
        let progress = self.0.poll_recv(cx, batch);
        if let Some(Event::Connection(event)) = batch.first_mut()
            && let ConnectionEvent::Hello(hello) = &mut **event
        {
            hello.capabilities.extensions = false;
        }
        progress
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Progress {
        self.0.poll_close(cx)
    }
}
