//! AMQP 0-9-1 over TCP and TLS: addresses, sockets and what a listener offers.

#[cfg(feature = "broker")]
pub(crate) mod accept;
pub(crate) mod dial;
mod socket;

#[cfg(feature = "broker")]
pub use accept::ListenOptions;
#[cfg(feature = "tls")]
pub use fairlane_transport_tcp::tls;
pub use fairlane_transport_tcp::{
    BrokerOptions, ClientOptions, Mechanism, Stream, TlsOptions, Url, UrlError, broker_link,
    client_link,
};
