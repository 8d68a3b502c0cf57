//! A link with its two batches.

use std::{future::poll_fn, time::Duration};

use fairlane_core::{
    link::{BrokerLink, LinkError},
    protocol::{ConnectionEvent, ConnectionRequest, Event, Request},
};

/// How long a peer has to hear why it is being closed, and to answer.
pub(super) const FAREWELL_TIMEOUT: Duration = Duration::from_secs(3);
const IDLE_CAPACITY: usize = 64;

pub(super) struct Pipe {
    pub(super) link: BrokerLink,
    pub(super) inbound: Vec<Request>,
    pub(super) outbound: Vec<Event>,
}

impl Pipe {
    pub(super) fn new(link: BrokerLink) -> Self {
        Self { link, inbound: Vec::new(), outbound: Vec::new() }
    }

    /// Frees what a burst has left behind, so that an idle connection stays small.
    pub(super) fn trim(&mut self) {
        fn trim<T>(batch: &mut Vec<T>) {
            if batch.is_empty() && batch.capacity() > IDLE_CAPACITY {
                *batch = Vec::new();
            }
        }
        trim(&mut self.inbound);
        trim(&mut self.outbound);
    }

    /// Sends `event`, and waits for the next request.
    pub(super) async fn ask(&mut self, event: ConnectionEvent) -> Result<Request, LinkError> {
        self.outbound.push(event.into());
        self.fill().await?;
        Ok(self.inbound.remove(0))
    }

    /// Keeps sending until there is a request.
    async fn fill(&mut self) -> Result<(), LinkError> {
        poll_fn(|cx| {
            let _ = self.link.poll_send(cx, &mut self.outbound)?;
            if !self.inbound.is_empty() {
                return Ok(()).into();
            }
            self.link.poll_recv(cx, &mut self.inbound)
        })
        .await
    }

    /// Sends what is left and closes the link. If the last event is a close, waits for its answer.
    pub(super) async fn finish(&mut self) -> Result<(), LinkError> {
        let is_close = |event: &Event| matches!(event, Event::Connection(it) if matches!(**it, ConnectionEvent::Close(_)));
        if self.outbound.last().is_some_and(is_close) {
            self.await_close_ok().await;
        }
        poll_fn(|cx| self.link.poll_send(cx, &mut self.outbound)).await?;
        poll_fn(|cx| self.link.poll_close(cx)).await
    }

    /// Discards requests until the close is answered, or crossed by the peer's own.
    async fn await_close_ok(&mut self) {
        while self.fill().await.is_ok() {
            for request in self.inbound.drain(..) {
                let Request::Connection(request) = request else { continue };
                match *request {
                    ConnectionRequest::CloseOk => return,
                    ConnectionRequest::Close(_) => {
                        return self.outbound.push(ConnectionEvent::CloseOk.into());
                    }
                    _ => {}
                }
            }
            yield_now().await;
        }
    }
}

/// Lets other tasks run, so that a peer that floods us as it is closed starves nobody.
async fn yield_now() {
    let mut yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut yielded, true) {
            return ().into();
        }
        cx.waker().wake_by_ref();
        std::task::Poll::Pending
    })
    .await;
}
