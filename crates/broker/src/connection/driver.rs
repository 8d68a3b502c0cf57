//! Moving batches between one link and the engine.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use fairlane_core::{
    access::Secret,
    engine::{ConnectionId, ConnectionStatus, Session},
    link::LinkError,
    protocol::{ConnectionEvent, ConnectionRequest, Fault, Request},
};

use super::{admission::Admission, pipe::Pipe};
use crate::{
    host::{Host, Signal},
    pressure::Pressure,
};

/// Why a driver needs its task's attention.
pub(super) enum Interruption {
    /// The client has offered a new secret.
    Secret(Secret),
    /// The last events, if there are any, are in the pipe.
    Closed,
    Lost(LinkError),
}

/// One connection's place in an engine. Dropping it requeues what the connection holds.
pub(super) struct Driver {
    host: Arc<Host>,
    id: ConnectionId,
    signal: Arc<Signal>,
    admission: Admission,
    hears_of_blocking: bool,
    /// The engine has events for it, or its status has changed.
    signalled: bool,
    flooded: bool,
    /// The link has taken everything so far.
    writable: bool,
    /// Requests that arrived before sending failed still count, so the error waits for them.
    send_error: Option<LinkError>,
}

type Step = Result<(), Interruption>;

impl Driver {
    pub(super) fn connect(host: &Arc<Host>, session: Session) -> Option<Self> {
        let signal = Arc::<Signal>::default();
        Some(Self {
            host: host.clone(),
            hears_of_blocking: session.capabilities.connection_blocked,
            id: host.connect(session, signal.clone())?,
            signal,
            admission: Admission::default(),
            signalled: false,
            flooded: false,
            writable: false,
            send_error: None,
        })
    }

    /// Handles at most one batch each way, so that a flood cannot starve a neighbour.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        pipe: &mut Pipe,
        pressure: &Pressure,
    ) -> Poll<Interruption> {
        self.step(cx, pipe, pressure).err().map_or(Poll::Pending, Poll::Ready)
    }

    fn step(&mut self, cx: &mut Context<'_>, pipe: &mut Pipe, pressure: &Pressure) -> Step {
        // Waiting deliveries go out first: a read that finds nothing would only delay them.
        let newly_signalled = self.signal.take(cx);
        self.signalled |= newly_signalled;
        self.send(cx, pipe);
        if newly_signalled || (self.signalled && self.writable) {
            self.exchange(cx, pipe, 0)?;
        }

        let received = self.receive(cx, pipe)?;
        let before_secret =
            pipe.inbound.iter().take_while(|request| as_secret(request).is_none()).count();
        let admitted = self.admission.admit(cx, pressure, &pipe.inbound[..before_secret]);
        if admitted > 0 {
            self.exchange(cx, pipe, admitted)?;
        } else if self.writable && self.tell_news(pipe) {
            self.send(cx, pipe);
        }
        if let Some(secret) = pipe.inbound.first().and_then(as_secret).cloned() {
            pipe.inbound.remove(0);
            return Err(Interruption::Secret(secret));
        }
        if received || admitted > 0 {
            cx.waker().wake_by_ref();
            return Ok(());
        }
        pipe.trim();
        self.send_error.take().map_or(Ok(()), |error| Err(Interruption::Lost(error)))
    }

    /// Reads a batch unless the last one is held up. Not reading suspends the heartbeat check.
    fn receive(&mut self, cx: &mut Context<'_>, pipe: &mut Pipe) -> Result<bool, Interruption> {
        if self.flooded || !pipe.inbound.is_empty() {
            return Ok(false);
        }
        match pipe.link.poll_recv(cx, &mut pipe.inbound) {
            Poll::Pending => Ok(false),
            Poll::Ready(Ok(())) => Ok(true),
            Poll::Ready(Err(LinkError::Protocol(fault))) => Err(self.close(pipe, *fault)),
            Poll::Ready(Err(error)) => Err(Interruption::Lost(error)),
        }
    }

    /// Takes the engine's lock once: gives it `admitted` requests, and takes events if there is room.
    fn exchange(&mut self, cx: &mut Context<'_>, pipe: &mut Pipe, admitted: usize) -> Step {
        let (id, writable) = (self.id, self.writable);
        if writable {
            self.signalled = false;
            self.tell_news(pipe);
        }
        let status = self.host.on_behalf_of(Some(id), |engine, now| {
            engine.handle(now, id, pipe.inbound.drain(..admitted));
            if writable || engine.status(id) == ConnectionStatus::Closed {
                engine.take_events(now, id, &mut pipe.outbound);
            }
            engine.status(id)
        });
        match status {
            None => return Err(self.farewell(pipe)),
            Some(ConnectionStatus::Closed) => return Err(Interruption::Closed),
            Some(status) => self.flooded = status == ConnectionStatus::Flooded,
        }
        if writable && !pipe.outbound.is_empty() {
            self.send(cx, pipe);
        }
        Ok(())
    }

    fn tell_news(&mut self, pipe: &mut Pipe) -> bool {
        let news = self.admission.news().filter(|_| self.hears_of_blocking);
        news.map(|news| pipe.outbound.push(news.into())).is_some()
    }

    fn send(&mut self, cx: &mut Context<'_>, pipe: &mut Pipe) {
        if self.send_error.is_none() {
            let sent = pipe.link.poll_send(cx, &mut pipe.outbound);
            self.writable = matches!(sent, Poll::Ready(Ok(())));
            self.send_error = if let Poll::Ready(sent) = sent { sent.err() } else { None };
        }
    }

    pub(super) fn close(&mut self, pipe: &mut Pipe, fault: Fault) -> Interruption {
        let closed = self.host.with(|engine, now| {
            engine.close(now, self.id, fault);
            engine.take_events(now, self.id, &mut pipe.outbound);
        });
        closed.map_or_else(|| self.farewell(pipe), |()| Interruption::Closed)
    }

    /// The virtual host has ended.
    fn farewell(&self, pipe: &mut Pipe) -> Interruption {
        let Some(fault) = self.host.farewell() else {
            return Interruption::Lost(LinkError::Closed);
        };
        pipe.outbound.push(ConnectionEvent::Close(fault).into());
        Interruption::Closed
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.host.disconnect(self.id);
    }
}

fn as_secret(request: &Request) -> Option<&Secret> {
    let Request::Connection(request) = request else { return None };
    if let ConnectionRequest::UpdateSecret(secret) = &**request { Some(secret) } else { None }
}
