//! The HTTP side of a server: the dashboard, the API, the metrics and the health check.
//!
//! A request goes from `server` through `guard` to `routes`, and on to what it asks for.

mod assets;
mod fix;
mod guard;
mod message;
mod metrics;
mod reply;
mod routes;
mod see;
mod server;

use std::net::{SocketAddr, TcpListener};

use anyhow::{Context, Result};
use fairlane::broker::BrokerHandle;

use crate::{api::DEFAULT_ADDRESS, config::Http};

/// Serves HTTP on a thread of its own until the broker stops. Returns where, if anywhere.
pub(crate) fn start(broker: &BrokerHandle, setting: Http) -> Result<Option<SocketAddr>> {
    let listener = match setting {
        Http::Off => return Ok(None),
        Http::At(address) => {
            TcpListener::bind(address).with_context(|| format!("cannot serve HTTP on {address}"))?
        }
        // Nobody asked for this address, so RabbitMQ or another Fairlane is welcome to it.
        Http::IfFree => match TcpListener::bind(DEFAULT_ADDRESS) {
            Ok(listener) => listener,
            Err(error) => {
                tracing::warn!(
                    %error,
                    "serving AMQP only, as {DEFAULT_ADDRESS} is not free; for the dashboard, the \
                     metrics and commands such as `fairlane queues`, give an address with --http"
                );
                return Ok(None);
            }
        },
    };
    let address = listener.local_addr()?;
    server::spawn(broker.clone(), listener).context("cannot start the HTTP thread")?;
    Ok(Some(address))
}
