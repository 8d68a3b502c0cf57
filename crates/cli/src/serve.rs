//! `fairlane serve`.

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf, pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use fairlane_broker::Broker;
use fairlane_core::link::Peer;
use fairlane_store::Journal;
use fairlane_transport_tcp::{BrokerOptions, broker_link};
use futures::{StreamExt, executor::block_on, future::select};

use crate::{
    runtime::{Loops, TcpListener},
    signals::stop_requests,
};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Where to accept AMQP connections
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:5672")]
    listen: SocketAddr,
    /// The folder for durable queues and persistent messages
    #[arg(long, value_name = "DIR", default_value = "fairlane-data")]
    data_dir: PathBuf,
    /// Store nothing: every queue and message ends with the process
    #[arg(long, conflicts_with = "data_dir")]
    in_memory: bool,
    /// Where to serve the dashboard, the API and the metrics, or `off`
    #[arg(long, value_name = "ADDRESS")]
    http: Option<String>,
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    let address = arguments.listen;
    ensure!(address.ip().is_loopback(), "listening beyond loopback needs a user");
    let mut stop_requests = stop_requests()?;
    rlimit::increase_nofile_limit(u64::MAX)?;
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    let mut builder = Broker::builder(Arc::new(Loops::start(NonZeroUsize::MIN)?));
    if !arguments.in_memory {
        builder = builder.storage(Journal::in_folder(&arguments.data_dir)?);
    }
    let broker = builder.start()?;
    println!("listening on amqp://{}", listener.local_addr()?);
    broker.runtime().spawn(Box::pin(accept(listener, broker.clone())));
    block_on(async {
        select(stop_requests.next(), pin!(broker.stopping())).await;
        Ok(broker.shutdown().await?)
    })
}

async fn accept(mut listener: TcpListener, broker: Broker) {
    let (runtime, options) = (broker.runtime(), BrokerOptions::default());
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                broker.serve(broker_link(stream, Peer::Socket(peer), runtime.clone(), &options));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                runtime.sleep_until(runtime.now() + Duration::from_millis(100)).await;
            }
        }
    }
}
