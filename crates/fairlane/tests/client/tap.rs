//! A link wrapper that records what a client sends, and can break or hold up what it hears.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Waker},
};

use async_trait::async_trait;
use fairlane_core::{
    Connector, Link,
    link::{ClientLink, LinkError},
    protocol::{ConnectionEvent, ConnectionRequest, Event, Request},
};

#[derive(Clone, Default)]
pub(crate) struct Tap(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Links that were made before the latest cut are broken.
    cuts: u32,
    refusing: bool,
    deaf: bool,
    plain: bool,
    attempts: u32,
    sent: Vec<Request>,
    injected: Vec<Event>,
    owner: Option<Waker>,
}

impl Tap {
    pub(crate) fn around(&self, inner: Arc<dyn Connector>) -> impl Connector {
        Tapped { tap: self.clone(), inner }
    }

    /// Breaks the current link.
    pub(crate) fn cut(&self) {
        self.change(|state| (state.cuts, state.deaf) = (state.cuts + 1, false));
    }

    /// Whether attempts to connect fail.
    pub(crate) fn refuse(&self, refusing: bool) {
        self.change(|state| state.refusing = refusing);
    }

    /// Whether the client hears nothing. What it sends still arrives.
    pub(crate) fn deafen(&self, deaf: bool) {
        self.change(|state| state.deaf = deaf);
    }

    /// Has each end take the other for one without Fairlane's extensions.
    pub(crate) fn hide_extensions(&self) {
        self.change(|state| state.plain = true);
    }

    pub(crate) fn inject(&self, event: impl Into<Event>) {
        self.change(|state| state.injected.push(event.into()));
    }

    pub(crate) fn attempts(&self) -> u32 {
        self.state().attempts
    }

    /// What `pick` makes of each request that has been sent.
    pub(crate) fn sent<T>(&self, pick: impl FnMut(&Request) -> Option<T>) -> Vec<T> {
        self.state().sent.iter().filter_map(pick).collect()
    }

    pub(crate) fn publishes(&self) -> usize {
        self.sent(|request| matches!(request, Request::Publish { .. }).then_some(())).len()
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        let owner = self.state().owner.take();
        owner.into_iter().for_each(Waker::wake);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no test panics inside the tap")
    }
}

struct Tapped {
    tap: Tap,
    inner: Arc<dyn Connector>,
}

#[async_trait]
impl Connector for Tapped {
    async fn connect(&self) -> Result<ClientLink, LinkError> {
        self.tap.state().attempts += 1;
        if self.tap.state().refusing {
            return Err(io::Error::from(io::ErrorKind::ConnectionRefused).into());
        }
        let inner = self.inner.connect().await?;
        Ok(Box::new(TappedLink { inner, cuts: self.tap.state().cuts, tap: self.tap.clone() }))
    }
}

struct TappedLink {
    tap: Tap,
    inner: ClientLink,
    cuts: u32,
}

type Polled = Poll<Result<(), LinkError>>;

impl Link<Request, Event> for TappedLink {
    fn poll_send(&mut self, cx: &mut Context<'_>, batch: &mut Vec<Request>) -> Polled {
        if self.tap.state().cuts != self.cuts {
            return Poll::Ready(Err(LinkError::Closed));
        }
        if let Some(Request::Connection(request)) = batch.first_mut()
            && let ConnectionRequest::Login(login) = &mut **request
        {
            login.capabilities.extensions &= !self.tap.state().plain;
        }
        let offered = batch.clone();
        // Held across the send, so that a test cannot see an effect before its record.
        let mut state = self.tap.state();
        let polled = self.inner.poll_send(cx, batch);
        state.sent.extend_from_slice(&offered[..offered.len() - batch.len()]);
        polled
    }

    fn poll_recv(&mut self, cx: &mut Context<'_>, batch: &mut Vec<Event>) -> Polled {
        let mut state = self.tap.state();
        state.owner = Some(cx.waker().clone());
        if state.cuts != self.cuts {
            return Poll::Ready(Err(LinkError::Closed));
        } else if !state.injected.is_empty() {
            batch.append(&mut state.injected);
            return Poll::Ready(Ok(()));
        } else if state.deaf {
            return Poll::Pending;
        }
        let polled = self.inner.poll_recv(cx, batch);
        if let Some(Event::Connection(event)) = batch.first_mut()
            && let ConnectionEvent::Hello(hello) = &mut **event
        {
            hello.capabilities.extensions &= !state.plain;
        }
        polled
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Polled {
        self.inner.poll_close(cx)
    }

    fn max_properties_len(&self) -> usize {
        self.inner.max_properties_len()
    }
}
