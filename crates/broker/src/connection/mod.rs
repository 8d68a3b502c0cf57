//! The life of one connection: log in, work, and say goodbye.

mod admission;
mod driver;
mod login;
mod pipe;

use std::{future::poll_fn, sync::Arc};

use driver::{Driver, Interruption};
use fairlane_core::{
    access::Credentials,
    engine::Session,
    link::{BrokerLink, LinkError},
    protocol::{ConnectionEvent, Event, Fault, ReplyCode},
    runtime::within,
};
use login::Refusal;
use pipe::{FAREWELL_TIMEOUT, Pipe};

use crate::{
    host::Host,
    lifecycle::Ticket,
    site::{Site, unless},
};

pub(crate) async fn serve(site: Arc<Site>, link: BrokerLink, ticket: Ticket) {
    let peer = link.peer();
    let mut pipe = Pipe::new(link);
    // Boxed, so that the state of logging in is not part of every idle connection.
    let login = Box::pin(within(
        &*site.runtime,
        site.limits.login_timeout,
        login::log_in(&site, &mut pipe, ticket.ahead),
    ));
    match unless(site.lifecycle.stopping_and(|_| true), login).await.flatten() {
        None => return tracing::debug!(%peer, "a connection did not log in in time"),
        Some(Err(Refusal::Silent)) => {}
        Some(Err(Refusal::Told(fault))) => pipe.outbound.push(ConnectionEvent::Close(fault).into()),
        Some(Ok((host, session))) => {
            tracing::debug!(%peer, user = ?session.user, virtual_host = ?host.name, "a connection is open");
            if let Err(error) = work(&site, &host, session, &mut pipe).await {
                return tracing::debug!(%peer, %error, "a connection was lost");
            }
        }
    }
    if let Some(Event::Connection(last)) = pipe.outbound.last()
        && let ConnectionEvent::Close(fault) = &**last
    {
        tracing::info!(%peer, %fault, "closing a connection");
    }
    within(&*site.runtime, FAREWELL_TIMEOUT, pipe.finish()).await;
}

/// Serves a session until its last events are in the pipe, or its link is lost.
async fn work(
    site: &Site,
    host: &Arc<Host>,
    session: Session,
    pipe: &mut Pipe,
) -> Result<(), LinkError> {
    let user = session.user.clone();
    let mut driver = Driver::connect(host, session).ok_or(LinkError::Closed)?;
    pipe.outbound.push(ConnectionEvent::Opened.into());
    loop {
        let password = match poll_fn(|cx| driver.poll(cx, pipe, &site.pressure)).await {
            Interruption::Secret(password) => password,
            Interruption::Closed => return Ok(()),
            Interruption::Lost(error) => return Err(error),
        };
        let credentials = Credentials::new(user.as_str(), password.expose());
        // Guest has no secret to renew, and RabbitMQ takes any from it.
        if let Some(authenticator) = &site.authenticator
            && authenticator.authenticate(&credentials, pipe.link.peer()).await.is_none()
        {
            driver.close(pipe, Fault::new(ReplyCode::NOT_ALLOWED, "the new secret was refused"));
            return Ok(());
        }
        pipe.outbound.push(ConnectionEvent::SecretUpdated.into());
        poll_fn(|cx| pipe.link.poll_send(cx, &mut pipe.outbound)).await?;
    }
}
