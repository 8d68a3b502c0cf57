//! What each end of a connection asks for.

use std::{path::PathBuf, time::Duration};

use crate::wire::frame::{MAX_FRAME_MAX, MIN_FRAME_MAX};

/// The largest body that either end reads, in bytes, whatever the options say. RabbitMQ's is the
/// same.
pub const MAX_MESSAGE_SIZE: usize = 512 << 20;

/// A `frame_max` that both ends can work with. As in AMQP, 0 asks for no limit.
pub(crate) fn frame_max_within_bounds(wanted: u32) -> u32 {
    if wanted == 0 { MAX_FRAME_MAX } else { wanted.clamp(MIN_FRAME_MAX, MAX_FRAME_MAX) }
}

/// A heartbeat timeout as AMQP says it. It is rounded up, so that only zero means none.
pub(crate) fn whole_seconds(timeout: Duration) -> u16 {
    timeout.as_nanos().div_ceil(1_000_000_000).try_into().unwrap_or(u16::MAX)
}

/// What a broker offers its clients. The defaults are RabbitMQ's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BrokerOptions {
    /// The heartbeat timeout to propose, in whole seconds; zero proposes none. The client has the
    /// last word. The default is 60 s.
    pub heartbeat: Duration,
    /// The largest frame, in bytes, held between 8 KiB and the default of 128 KiB.
    pub frame_max: u32,
    /// The largest body, in bytes, up to [`MAX_MESSAGE_SIZE`]. A larger one closes its channel.
    /// The default is 16 MiB.
    ///
    /// A connection is closed if the unfinished messages on all its channels come to four times
    /// this, or to 64 MiB if that is more.
    pub max_message_size: usize,
}

impl Default for BrokerOptions {
    fn default() -> Self {
        Self {
            heartbeat: Duration::from_secs(60),
            frame_max: MAX_FRAME_MAX,
            max_message_size: 16 << 20,
        }
    }
}

/// What a client asks of its broker.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClientOptions {
    /// The heartbeat timeout, in whole seconds; zero turns heartbeats off. The default, `None`,
    /// takes what the broker proposes.
    pub heartbeat: Option<Duration>,
    /// The largest frame, in bytes, held between 8 KiB and the default of 128 KiB. The broker may
    /// lower it.
    pub frame_max: u32,
    /// The most channels. The broker may lower it; the default, 0, leaves it to the broker.
    pub channel_max: u16,
    /// The ways to log in, best first. The default is `Plain`, then `AmqPlain`.
    pub mechanisms: Vec<Mechanism>,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self {
            heartbeat: None,
            frame_max: MAX_FRAME_MAX,
            channel_max: 0,
            mechanisms: vec![Mechanism::Plain, Mechanism::AmqPlain],
        }
    }
}

/// A way to log in (a SASL mechanism).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mechanism {
    /// A name and a password.
    Plain,
    /// A name and a password, in a table.
    AmqPlain,
    /// The client's TLS certificate. RabbitMQ has a plugin for it; Fairlane's broker does not
    /// offer it.
    External,
}

impl Mechanism {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::AmqPlain => "AMQPLAIN",
            Self::External => "EXTERNAL",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let all = [Self::Plain, Self::AmqPlain, Self::External];
        all.into_iter().find(|mechanism| mechanism.name().eq_ignore_ascii_case(name))
    }
}

/// How a client secures its connection. By default it trusts the system's authorities, and checks
/// the broker's certificate against the host that it connects to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TlsOptions {
    /// A PEM file of the authorities to trust, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// A PEM file with the client's own certificate, then its chain.
    pub cert_file: Option<PathBuf>,
    /// A PEM file with that certificate's private key, if it is not in the same file.
    pub key_file: Option<PathBuf>,
    /// The name to ask for and to expect on the broker's certificate, in place of the host.
    pub server_name: Option<String>,
    /// Whether to leave the broker's name out of the handshake (SNI). It is still checked.
    pub omit_server_name: bool,
    /// Whether to accept any certificate, which lets anyone on the path pose as the broker.
    pub danger_accept_any_certificate: bool,
}
