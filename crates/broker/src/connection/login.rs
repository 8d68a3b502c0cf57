//! From a new link to a session in a virtual host.

use std::sync::Arc;

use fairlane_core::{
    engine::Session,
    link::{LinkError, Peer},
    protocol::{
        Capabilities, ConnectionEvent, ConnectionRequest, Fault, Hello, Login, MethodId, ReplyCode,
        Request, Welcome,
    },
};

use super::pipe::Pipe;
use crate::{host::Host, site::Site};

/// Why a connection did not get in.
pub(super) enum Refusal {
    /// It is told why.
    Told(Fault),
    /// It is gone, or would not understand.
    Silent,
}

impl From<LinkError> for Refusal {
    fn from(error: LinkError) -> Self {
        if let LinkError::Protocol(fault) = error { Self::Told(*fault) } else { Self::Silent }
    }
}

fn unexpected(expected: &str) -> Refusal {
    Refusal::Told(Fault::new(ReplyCode::COMMAND_INVALID, format!("expected '{expected}'")))
}

fn not_allowed(explanation: String) -> Refusal {
    Refusal::Told(Fault::new(ReplyCode::NOT_ALLOWED, explanation).during(MethodId::OPEN))
}

fn connection_request(request: Request) -> Option<ConnectionRequest> {
    if let Request::Connection(request) = request { Some(*request) } else { None }
}

/// `ahead` is how many connections the broker already has.
pub(super) async fn log_in(
    site: &Site,
    pipe: &mut Pipe,
    ahead: usize,
) -> Result<(Arc<Host>, Session), Refusal> {
    let hello = Hello {
        product: "Fairlane".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        capabilities: Capabilities::ALL,
    };
    let asked = site.runtime.now();
    let answer = connection_request(pipe.ask(ConnectionEvent::Hello(hello)).await?);
    let first_trip = site.runtime.now().saturating_duration_since(asked);
    let Some(ConnectionRequest::Login(Login { credentials, connection_name, capabilities })) =
        answer
    else {
        return Err(unexpected("connection.start-ok"));
    };
    if ahead >= site.limits.connections {
        return Err(not_allowed(format!(
            "the limit of {} connections is reached",
            site.limits.connections
        )));
    }

    let peer = pipe.link.peer();
    let Some(account) = site.authenticate(&credentials, peer).await else {
        tracing::warn!(%peer, user = ?credentials.user, "refused a login");
        let hint = if site.authenticator.is_some() {
            ""
        } else if peer == Peer::Unknown {
            "; guest can log in only over a link whose `Peer` is local, and this one names none"
        } else {
            "; guest can log in only from the broker's machine"
        };
        let fault = Fault::new(
            ReplyCode::ACCESS_REFUSED,
            format!("Login was refused: wrong user or password{hint}"),
        );
        return Err(if capabilities.authentication_failure_close {
            Refusal::Told(fault)
        } else {
            Refusal::Silent
        });
    };

    let asked = site.runtime.now();
    let welcome = Welcome { channel_max: site.limits.channels_per_connection };
    let answer = connection_request(pipe.ask(ConnectionEvent::Welcome(welcome)).await?);
    let round_trip = first_trip.min(site.runtime.now().saturating_duration_since(asked));
    let Some(ConnectionRequest::Open { virtual_host, channel_max }) = answer else {
        return Err(unexpected("connection.open"));
    };
    let user = credentials.user;
    let host = site.hosts.get(&virtual_host);
    let host = host.ok_or_else(|| not_allowed(format!("vhost {virtual_host} not found")))?;
    let permissions = account.permissions(&virtual_host);
    let permissions = permissions.ok_or_else(|| {
        not_allowed(format!("access to vhost '{virtual_host}' refused for user '{user}'"))
    })?;
    let channel_max = if channel_max == 0 { u16::MAX } else { channel_max };
    let session = Session {
        user,
        permissions,
        capabilities,
        channel_max,
        round_trip,
        peer,
        name: connection_name,
    };
    Ok((host.clone(), session))
}
