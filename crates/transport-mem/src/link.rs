//! The two ends of a link over memory.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use fairlane_core::{
    Link, Runtime,
    link::{BrokerLink, ClientLink, LinkError, Peer, Weighed},
    runtime::Alarm,
};

use crate::{
    faults::Faults,
    pipe::{AnyPipe, Pipe},
};

/// The two ends of a new link. Each direction holds 256 KiB, and one more item.
pub fn pair() -> (ClientLink, BrokerLink) {
    let (client, broker, _) = connect(None);
    (client, broker)
}

/// A [`pair`], and the means to make it misbehave. Delays run on the clock of `runtime`.
pub fn faulty_pair(runtime: Arc<dyn Runtime>) -> (ClientLink, BrokerLink, Faults) {
    connect(Some(runtime))
}

fn connect(clock: Option<Arc<dyn Runtime>>) -> (ClientLink, BrokerLink, Faults) {
    let (requests, events) = (Arc::new(Pipe::new(clock.clone())), Arc::new(Pipe::new(clock)));
    let client = End { outgoing: requests.clone(), incoming: events.clone(), alarm: None };
    let faults = Faults::new(Arc::downgrade(&requests) as _, Arc::downgrade(&events) as _);
    let broker = End { outgoing: events, incoming: requests, alarm: None };
    (Box::new(client), Box::new(broker), faults)
}

struct End<Out: Send, In: Send> {
    outgoing: Arc<Pipe<Out>>,
    incoming: Arc<Pipe<In>>,
    alarm: Option<Alarm>,
}

impl<Out: Weighed + Send, In: Weighed + Send> Link<Out, In> for End<Out, In> {
    fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        batch: &mut Vec<Out>,
    ) -> Poll<Result<(), LinkError>> {
        match self.outgoing.poll_write(cx, batch) {
            // As on a network, word that the peer has gone comes behind its last acks.
            Poll::Ready(Err(LinkError::Closed)) if self.incoming.is_behind() => {
                batch.clear();
                Poll::Ready(Ok(()))
            }
            outcome => outcome,
        }
    }

    fn poll_recv(
        &mut self,
        cx: &mut Context<'_>,
        batch: &mut Vec<In>,
    ) -> Poll<Result<(), LinkError>> {
        self.incoming.poll_read(cx, batch, &mut self.alarm)
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Poll<Result<(), LinkError>> {
        self.outgoing.change(&|pipe| pipe.closed = true);
        Poll::Ready(Ok(()))
    }

    fn peer(&self) -> Peer {
        Peer::InProcess
    }
}

impl<Out: Send, In: Send> Drop for End<Out, In> {
    fn drop(&mut self) {
        self.outgoing.change(&|pipe| pipe.closed = true);
        self.incoming.change(&|pipe| pipe.closed = true);
    }
}
