//! Who is asking, and whether another site in the operator's browser is behind it.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use fairlane::{
    Credentials, Name,
    broker::{Account, BrokerHandle},
    link::Peer,
};
use hyper::{
    Method, StatusCode,
    header::{AUTHORIZATION, HOST, ORIGIN},
    http::{request::Parts, uri::Authority},
};

use super::reply::Refusal;

pub(super) struct Gate {
    pub(super) broker: BrokerHandle,
    /// Whether it listens on loopback alone.
    pub(super) is_private: bool,
}

/// A user who has logged in.
pub(super) struct Visitor<'a> {
    pub(super) user: String,
    pub(super) broker: &'a BrokerHandle,
    account: Arc<dyn Account>,
}

fn header(request: &Parts, name: impl AsRef<str>) -> Option<&str> {
    request.headers.get(name.as_ref()).map(|value| value.to_str().unwrap_or_default())
}

impl Gate {
    /// Refuses what a page of another site has caused, by a request or by DNS rebinding.
    pub(super) fn check_site(&self, request: &Parts) -> Result<(), Refusal> {
        let host = header(request, HOST).unwrap_or_default();
        // A rebound name is an origin of its own, and so has no password but one that is well known.
        let is_exposed = self.is_private || credentials(request) == Some(Credentials::default());
        if is_exposed && !is_fixed_address(host) {
            let text = "ask for this server as localhost or by its IP address";
            return Err(Refusal::new(StatusCode::MISDIRECTED_REQUEST, text));
        }
        let follows_link = request.method == Method::GET
            && request.uri.path() == "/"
            && header(request, "sec-fetch-dest") == Some("document");
        let is_own = match (header(request, "sec-fetch-site"), header(request, ORIGIN)) {
            (Some(site), _) => matches!(site, "same-origin" | "none") || follows_link,
            (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, it)| it == host),
            (None, None) => true,
        };
        let refusal =
            || Refusal::new(StatusCode::FORBIDDEN, "requests from other sites are refused");
        is_own.then_some(()).ok_or_else(refusal)
    }

    /// Without users the broker's guest needs no password here: everyone knows it anyway.
    pub(super) async fn log_in(
        &self,
        request: &Parts,
        peer: SocketAddr,
    ) -> Result<Visitor<'_>, Refusal> {
        let refusal = |text| Refusal::new(StatusCode::UNAUTHORIZED, text);
        let is_guest = !self.broker.has_users() && !request.headers.contains_key(AUTHORIZATION);
        let credentials =
            if is_guest { Some(Credentials::default()) } else { credentials(request) };
        let credentials =
            credentials.ok_or_else(|| refusal("log in as one of the broker's users"))?;
        let Some(account) = self.broker.authenticate(&credentials, Peer::Socket(peer)).await else {
            tracing::warn!(%peer, user = ?credentials.user, "refused an HTTP login");
            return Err(refusal("wrong user or password"));
        };
        Ok(Visitor { user: credentials.user, broker: &self.broker, account })
    }
}

impl Visitor<'_> {
    /// Each virtual host that the user may enter, with a handle that has the user's permissions.
    pub(super) fn virtual_hosts(&self) -> impl Iterator<Item = (&Name, BrokerHandle)> {
        self.broker.virtual_hosts().filter_map(|name| {
            Some((name, self.broker.scoped(name.clone(), self.account.permissions(name)?)))
        })
    }

    /// The virtual host that is `wanted`. The default is `/`, or else the user's first.
    pub(super) fn enter(&self, wanted: Option<&str>) -> Result<(&Name, BrokerHandle), Refusal> {
        let name = wanted.unwrap_or("/");
        let named = self.virtual_hosts().find(|(known, _)| **known == name);
        named.or_else(|| self.virtual_hosts().next().filter(|_| wanted.is_none())).ok_or_else(
            || {
                let text = format!("user {:?} has no virtual host {name:?}", self.user);
                Refusal::new(StatusCode::FORBIDDEN, text)
            },
        )
    }
}

fn credentials(request: &Parts) -> Option<Credentials> {
    let (scheme, encoded) = header(request, AUTHORIZATION)?.split_once(' ')?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (user, password) = pair.split_once(':')?;
    scheme.eq_ignore_ascii_case("basic").then(|| Credentials::new(user, password))
}

/// Whether no DNS server has a say in where `host` leads.
fn is_fixed_address(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
    })
}
