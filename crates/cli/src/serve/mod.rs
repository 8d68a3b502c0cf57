//! `fairlane serve`.

mod settings;

use std::{
    io::{self, Write},
    pin::pin,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow};
use async_signal::Signals;
use fairlane::{
    Broker,
    broker::{BrokerBuilder, BrokerError},
    store::StoreError,
};
use futures::{
    StreamExt,
    executor::block_on,
    future::{Either, select},
};

use self::settings::Settings;
use crate::{
    config::Config,
    http,
    logins::Logins,
    runtime::{Loops, incoming},
    signals::stop_requests,
};
pub(crate) use settings::Arguments;

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    let (settings, config) = arguments.resolve()?;
    // Each connection takes a descriptor, and the usual soft limit is 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let broker = start_broker(&settings, config)?;
    // Until here a signal ends the process at once, which a long recovery survives.
    let mut stop_requests = stop_requests()?;
    let opened = open_ports(&broker, &settings);
    block_on(async {
        if opened.is_ok() {
            select(stop_requests.next(), pin!(broker.stopping())).await;
        }
        stop(&broker, &settings, stop_requests).await?;
        opened
    })
}

fn start_broker(settings: &Settings, config: Config) -> Result<Broker> {
    let runtime = Arc::new(Loops::start(settings.threads).context("cannot start the threads")?);
    let mut builder = Broker::builder_on(runtime.clone()).limits(config.limits);
    builder = config.virtual_hosts.into_iter().fold(builder, BrokerBuilder::virtual_host);
    builder = config.queue_rules.into_iter().fold(builder, BrokerBuilder::queue_rule);
    if !config.users.is_empty() {
        builder = builder.authenticator(Logins::new(config.users, runtime)?);
    }
    if let Some(folder) = &settings.data_dir {
        builder = builder.folder(folder);
    }
    builder.start().map_err(|error| explain(error, settings))
}

/// Says where it listens only once every port is open.
fn open_ports(broker: &Broker, settings: &Settings) -> Result<()> {
    let mut lines = String::new();
    for port in &settings.ports {
        let listener = broker.bind(port.address)?;
        lines += &format!("listening on {}://{}\n", port.scheme, listener.local_addr()?);
        broker.accept(incoming(listener), port.options.clone());
    }
    if let Some(address) = http::start(broker, settings.http)? {
        lines += &format!("dashboard on http://{address}\n");
    }
    // A server is of use even if nobody reads its output.
    let _ = io::stdout().write_all(lines.as_bytes());
    match &settings.data_dir {
        Some(folder) => tracing::info!(?folder, "started"),
        None => tracing::info!("started, in memory: nothing will outlive this process"),
    }
    Ok(())
}

async fn stop(broker: &Broker, settings: &Settings, mut stop_requests: Signals) -> Result<()> {
    tracing::info!("stopping");
    match select(pin!(broker.shutdown()), stop_requests.next()).await {
        Either::Left((outcome, _)) => outcome.map_err(|error| explain(error, settings)),
        Either::Right(_) => Err(anyhow!("stopped at once; what was confirmed is safe")),
    }
}

fn explain(error: BrokerError, settings: &Settings) -> anyhow::Error {
    let is_damage = matches!(error.store_error(), StoreError::Damaged(_));
    let error = anyhow::Error::from(error);
    match settings.data_dir.as_ref().filter(|_| is_damage) {
        Some(folder) => anyhow!("{error:#}\nrun: fairlane salvage --data-dir {folder:?}"),
        None => error,
    }
}
