//! Addresses, as RabbitMQ's URI specification and its query parameters define them.

use std::{borrow::Cow, fmt, str::FromStr, time::Duration};

use fairlane_core::{Name, access::Credentials};
use fluent_uri::{
    Uri,
    component::{Authority, Host},
    pct_enc::{EStr, Encoder},
};

use crate::options::{ClientOptions, Mechanism, TlsOptions};

/// A parsed `amqp://` or `amqps://` address. Neither `Debug` nor `Display` shows the password.
///
/// `amqp://user:password@host:port/virtual-host?name=value&…`, where every part is optional:
/// `amqp://` means guest/guest at `localhost:5672`, in the virtual host `/`. A bare trailing slash
/// means `/` too, as it does to most clients.
///
/// | parameter | value |
/// |---|---|
/// | `heartbeat` | seconds; 0 turns heartbeats off |
/// | `connection_timeout` | milliseconds |
/// | `channel_max`, `frame_max` | a count, and bytes |
/// | `auth_mechanism` | `plain`, `amqplain` or `external`; may be repeated, best first |
/// | `cacertfile`, `certfile`, `keyfile` | paths of PEM files (`amqps` only) |
/// | `verify` | `verify_peer`, the default, or `verify_none` (`amqps` only) |
/// | `server_name_indication` | the name on the broker's certificate, or `disable` (`amqps` only) |
///
/// Any other parameter is an error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Url {
    /// A host name or an IP address, without brackets.
    pub host: String,
    /// The port: 5672 unless one is given, or 5671 with TLS.
    pub port: u16,
    /// Who logs in.
    pub credentials: Credentials,
    /// The virtual host to enter.
    pub virtual_host: Name,
    /// How long to wait for the connection, if the address says.
    pub connection_timeout: Option<Duration>,
    /// What to negotiate.
    pub options: ClientOptions,
    /// How to secure the connection, for `amqps://`.
    pub tls: Option<TlsOptions>,
}

/// What is wrong with an address. It quotes nothing from it, since any part may be a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UrlError {
    /// The text is not a URI.
    #[error(
        "the address is malformed; write amqp://user:password@host:port/vhost, and percent-encode \
         spaces, letters outside ASCII and any of @ / ? # % inside a part"
    )]
    Malformed,
    /// The scheme is neither `amqp` nor `amqps`.
    #[error("the address must start with amqp:// or amqps://")]
    Scheme,
    /// The port is out of range.
    #[error("the port in the address must be a number up to 65535")]
    Port,
    /// The virtual host has a bare slash, or is too long.
    #[error("the virtual host in the address must be at most 255 bytes, with each / written %2f")]
    VirtualHost,
    /// A query parameter is not known.
    #[error(
        "the address has an unknown parameter; those known are heartbeat, connection_timeout, \
         channel_max, frame_max, auth_mechanism, cacertfile, certfile, keyfile, verify and \
         server_name_indication"
    )]
    UnknownParameter,
    /// A query parameter has a value that it cannot take.
    #[error("the parameter {name} in the address must be {expected}")]
    Parameter {
        /// The parameter.
        name: String,
        /// What it can be.
        expected: &'static str,
    },
    /// A TLS parameter is given to `amqp://`.
    #[error("the parameter {0} needs an address that starts with amqps://")]
    NeedsTls(String),
}

impl FromStr for Url {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        let text = text.trim();
        let secure = match text.split_once("://") {
            Some((scheme, _)) if scheme.eq_ignore_ascii_case("amqp") => false,
            Some((scheme, _)) if scheme.eq_ignore_ascii_case("amqps") => true,
            _ => return Err(UrlError::Scheme),
        };
        let uri = Uri::parse(text).ok().filter(|uri| !uri.has_fragment());
        let uri = uri.ok_or(UrlError::Malformed)?;
        let authority = uri.authority().ok_or(UrlError::Malformed)?;
        let port = authority.port_to_u16().map_err(|_| UrlError::Port)?;
        let mut url = Self {
            host: host(&authority)?,
            port: port.unwrap_or(if secure { 5671 } else { 5672 }),
            credentials: credentials(&authority)?,
            virtual_host: virtual_host(uri.path())?,
            connection_timeout: None,
            options: ClientOptions { mechanisms: Vec::new(), ..ClientOptions::default() },
            tls: secure.then(TlsOptions::default),
        };
        let pairs = uri.query().into_iter().flat_map(|query| query.split('&'));
        for pair in pairs.filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, EStr::EMPTY));
            url.set(&decode(name)?, &decode(value)?)?;
        }
        if url.options.mechanisms.is_empty() {
            url.options.mechanisms = ClientOptions::default().mechanisms;
        }
        Ok(url)
    }
}

impl Url {
    fn set(&mut self, name: &str, value: &str) -> Result<(), UrlError> {
        let must_be = |expected| UrlError::Parameter { name: name.into(), expected };
        let short = || value.parse::<u16>().map_err(|_| must_be("a whole number up to 65535"));
        let long = || value.parse::<u32>().map_err(|_| must_be("a whole number"));
        let tls = self.tls.as_mut().ok_or_else(|| UrlError::NeedsTls(name.into()));
        match (name, value) {
            ("heartbeat", _) => self.options.heartbeat = Some(Duration::from_secs(short()?.into())),
            ("connection_timeout", _) => {
                self.connection_timeout = Some(Duration::from_millis(long()?.into()));
            }
            ("channel_max", _) => self.options.channel_max = short()?,
            ("frame_max", _) => self.options.frame_max = long()?,
            ("auth_mechanism", _) => {
                let unknown = || must_be("plain, amqplain or external");
                self.options.mechanisms.push(Mechanism::named(value).ok_or_else(unknown)?);
            }
            ("cacertfile", _) => tls?.ca_file = Some(value.into()),
            ("certfile", _) => tls?.cert_file = Some(value.into()),
            ("keyfile", _) => tls?.key_file = Some(value.into()),
            ("verify", "verify_peer") => tls?.danger_accept_any_certificate = false,
            ("verify", "verify_none") => tls?.danger_accept_any_certificate = true,
            ("verify", _) => return Err(must_be("verify_peer or verify_none")),
            ("server_name_indication", "disable") => tls?.omit_server_name = true,
            ("server_name_indication", _) => tls?.server_name = Some(value.into()),
            _ => return Err(UrlError::UnknownParameter),
        }
        Ok(())
    }
}

impl fmt::Display for Url {
    /// The scheme, host and port.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.tls.is_some() { "amqps" } else { "amqp" };
        match self.host.contains(':') {
            true => write!(f, "{scheme}://[{}]:{}", self.host.escape_debug(), self.port),
            false => write!(f, "{scheme}://{}:{}", self.host.escape_debug(), self.port),
        }
    }
}

fn decode<E: Encoder>(part: &EStr<E>) -> Result<Cow<'_, str>, UrlError> {
    part.decode().to_string().map_err(|_| UrlError::Malformed)
}

fn host(authority: &Authority<'_>) -> Result<String, UrlError> {
    match authority.host_parsed() {
        Host::RegName(name) if name.is_empty() => Ok("localhost".into()),
        Host::RegName(name) => Ok(decode(name)?.into()),
        Host::Ipv4(address) => Ok(address.to_string()),
        Host::Ipv6(address) => Ok(address.to_string()),
        Host::IpvFuture { .. } => Err(UrlError::Malformed),
    }
}

fn credentials(authority: &Authority<'_>) -> Result<Credentials, UrlError> {
    let Some(userinfo) = authority.userinfo() else { return Ok(Credentials::default()) };
    Ok(match userinfo.split_once(':') {
        Some((user, password)) => Credentials::new(decode(user)?, decode(password)?),
        None => Credentials::new(decode(userinfo)?, Credentials::default().password.expose()),
    })
}

fn virtual_host(path: &EStr<impl Encoder>) -> Result<Name, UrlError> {
    match path.split_once('/').map(|(_, segment)| segment).filter(|segment| !segment.is_empty()) {
        None => Ok(Name::from_static("/")),
        Some(segment) if segment.as_str().contains('/') => Err(UrlError::VirtualHost),
        Some(segment) => Name::new(&decode(segment)?).map_err(|_| UrlError::VirtualHost),
    }
}
