//! Carrying events and requests between one link and the session, until either ends.

use std::{
    future::poll_fn,
    ops::ControlFlow,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use fairlane_core::{
    link::{ClientLink, LinkError},
    protocol::{ConnectionRequest, Event, Request},
    runtime::{Alarm, deadline, within},
};

use crate::{dial::Established, error::Error, session::Turn, shared::Shared};

/// How many batches are handled before other tasks get a turn.
const BATCHES_PER_POLL: usize = 4;
/// How long the last words on a link may take.
const FAREWELL: Duration = Duration::from_secs(1);

pub(crate) struct Pump<'a> {
    shared: &'a Shared,
    link: ClientLink,
    events: Vec<Event>,
    sending: Vec<Request>,
    alarm: Alarm,
    close_timeout: Duration,
    close_by: Option<Instant>,
    /// Whether the session got as far as working on this link.
    pub(crate) was_online: bool,
}

impl<'a> Pump<'a> {
    pub(crate) fn new(shared: &'a Shared, link: Established, close_timeout: Duration) -> Self {
        Self {
            shared,
            link: link.link,
            events: link.events,
            sending: Vec::new(),
            alarm: Alarm::new(shared.runtime.clone()),
            close_timeout,
            close_by: None,
            was_online: false,
        }
    }

    /// Runs until the connection is over, and tells why it is.
    pub(crate) async fn run(&mut self) -> Error {
        poll_fn(|cx| {
            for _ in 0..BATCHES_PER_POLL {
                match self.step(cx) {
                    ControlFlow::Break(cause) => return Poll::Ready(cause),
                    ControlFlow::Continue(Poll::Pending) => return Poll::Pending,
                    ControlFlow::Continue(Poll::Ready(())) => {}
                }
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        })
        .await
    }

    /// One batch each way, under one lock. Continues with `Ready` if there may be more to do.
    fn step(&mut self, cx: &mut Context<'_>) -> ControlFlow<Error, Poll<()>> {
        let received = self.link.poll_recv(cx, &mut self.events);
        let (verdict, turn) = self.shared.with(|session| {
            (session.handle(&mut self.events), session.take_turn(&mut self.sending, cx.waker()))
        });
        self.was_online |= turn.online;
        verdict?;
        let sent = self.link.poll_send(cx, &mut self.sending);
        match (received, sent) {
            // After a failure to send, what has arrived is read first, since it may say why.
            (Poll::Ready(Err(error)), _) | (Poll::Pending, Poll::Ready(Err(error))) => {
                ControlFlow::Break(Error::Disconnected(error))
            }
            (received, _) => {
                let rang = self.check_time(cx, &turn)?;
                ControlFlow::Continue(if rang { Poll::Ready(()) } else { received.map(drop) })
            }
        }
    }

    /// Acts on a deadline that has come, and tells whether one had.
    fn check_time(&mut self, cx: &mut Context<'_>, turn: &Turn) -> ControlFlow<Error, bool> {
        let runtime = &*self.shared.runtime;
        if turn.closing && self.close_by.is_none() {
            self.close_by = Some(deadline(runtime, self.close_timeout));
        }
        let next = turn.due.into_iter().chain(self.close_by).min();
        if !next.is_some_and(|next| self.alarm.has_rung(cx, next)) {
            return ControlFlow::Continue(false);
        }
        if next == self.close_by {
            return ControlFlow::Break(Error::TimedOut("the connection to close"));
        }
        let now = runtime.now();
        self.shared.with(|session| session.requeue_due(now));
        ControlFlow::Continue(true)
    }

    /// Answers the broker's close, or tells it of its mistake, and closes the link.
    pub(crate) async fn hang_up(mut self, cause: &Error) {
        let last_words = match cause {
            Error::Closed => None,
            Error::Broker(_) if self.sending.ends_with(&[ConnectionRequest::CloseOk.into()]) => {
                Some(ConnectionRequest::CloseOk)
            }
            Error::Disconnected(LinkError::Protocol(fault)) => {
                Some(ConnectionRequest::Close(*fault.clone()))
            }
            _ => return,
        };
        let mut batch = Vec::from_iter(last_words.map(Request::from));
        let farewell = async {
            poll_fn(|cx| self.link.poll_send(cx, &mut batch)).await?;
            poll_fn(|cx| self.link.poll_close(cx)).await
        };
        // The connection is over, whatever comes of this.
        let _ = within(&*self.shared.runtime, FAREWELL, farewell).await;
    }
}
