//! Making a link and logging in on it.

use std::{collections::VecDeque, future::poll_fn, task::Poll};

use fairlane_core::{
    Name, Runtime,
    link::ClientLink,
    protocol::{
        Capabilities, ConnectionEvent, ConnectionRequest, Event, Login, ReplyCode, Request,
    },
    runtime::within,
};

use crate::{
    error::{Error, Result},
    options::{Endpoint, Options},
    session::Greeting,
    support::Support,
};

/// A link that is logged in.
pub(crate) struct Established {
    pub(crate) link: ClientLink,
    pub(crate) greeting: Greeting,
    /// What arrived right behind the handshake.
    pub(crate) events: Vec<Event>,
}

pub(crate) struct Dialer {
    /// The one to try next is first.
    endpoints: VecDeque<Endpoint>,
    pub(crate) options: Options,
}

impl Dialer {
    pub(crate) fn new(endpoints: impl IntoIterator<Item = Endpoint>, options: Options) -> Self {
        Self { endpoints: endpoints.into_iter().collect(), options }
    }

    /// Tries each endpoint once, starting after the one that was used last.
    pub(crate) async fn dial(&mut self, runtime: &dyn Runtime) -> Result<Established> {
        let mut failure = Error::invalid("a client needs at least one endpoint");
        for _ in 0..self.endpoints.len() {
            let attempt = log_in(&self.endpoints[0], &self.options);
            let outcome = within(runtime, self.options.timeout, attempt).await;
            self.endpoints.rotate_left(1);
            match outcome.unwrap_or(Err(Error::TimedOut("the broker to accept a login"))) {
                Err(error) if !is_final(&error) => failure = error,
                outcome => return outcome,
            }
        }
        Err(failure)
    }
}

/// Whether trying again, here or elsewhere, would only be refused again.
pub(crate) fn is_final(error: &Error) -> bool {
    error.code() == Some(ReplyCode::ACCESS_REFUSED)
}

async fn log_in(endpoint: &Endpoint, options: &Options) -> Result<Established> {
    let virtual_host = Name::new(&endpoint.virtual_host)?;
    let link = endpoint.connector.connect().await.map_err(Error::Connect)?;
    let mut handshake = Handshake { link, sending: Vec::new(), events: Vec::new() };
    let ConnectionEvent::Hello(hello) = handshake.next().await? else {
        return Err(Error::unexpected("greeting"));
    };
    let login = Login {
        credentials: endpoint.credentials.clone(),
        connection_name: options.name.clone(),
        capabilities: Capabilities::ALL,
    };
    let ConnectionEvent::Welcome(welcome) = handshake.ask(ConnectionRequest::Login(login)).await?
    else {
        return Err(Error::unexpected("answer to the login"));
    };
    let channel_max = if welcome.channel_max == 0 { u16::MAX } else { welcome.channel_max };
    let open = ConnectionRequest::Open { virtual_host, channel_max };
    if handshake.ask(open).await? != ConnectionEvent::Opened {
        return Err(Error::unexpected("answer to entering the virtual host"));
    }
    let Handshake { link, events, .. } = handshake;
    let max_properties_len = link.max_properties_len();
    let greeting = Greeting { support: Support::of(&hello), channel_max, max_properties_len };
    Ok(Established { link, greeting, events })
}

struct Handshake {
    link: ClientLink,
    sending: Vec<Request>,
    events: Vec<Event>,
}

impl Handshake {
    async fn ask(&mut self, request: ConnectionRequest) -> Result<ConnectionEvent> {
        self.sending.push(request.into());
        self.next().await
    }

    async fn next(&mut self) -> Result<ConnectionEvent> {
        let Self { link, sending, events } = self;
        // If sending fails, what has arrived may say why.
        let arrival = poll_fn(|cx| {
            let sent = link.poll_send(cx, sending);
            match (events.is_empty().then(|| link.poll_recv(cx, events)), sent) {
                (None, _) => Poll::Ready(Ok(())),
                (Some(Poll::Pending), Poll::Ready(Err(error))) => Poll::Ready(Err(error)),
                (Some(received), _) => received,
            }
        });
        arrival.await.map_err(Error::Connect)?;
        let Some(Event::Connection(event)) = events.drain(..events.len().min(1)).next() else {
            return Err(Error::unexpected("event before the login"));
        };
        let ConnectionEvent::Close(fault) = *event else { return Ok(*event) };
        sending.push(ConnectionRequest::CloseOk.into());
        // A courtesy, not worth waiting for.
        let _ = poll_fn(|cx| Poll::Ready(link.poll_send(cx, sending))).await;
        Err(fault.into())
    }
}
