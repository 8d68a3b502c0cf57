//! What a server is to do: its options, over its config file, over the defaults.

use std::{
    net::{Ipv4Addr, SocketAddr},
    num::NonZeroUsize,
    path::PathBuf,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use fairlane::{
    link::Peer,
    net::{ListenOptions, tls::TlsAcceptor},
};

use crate::config::{Config, DEFAULT_DATA_DIR, Http, Listener, MAX_THREADS, parse_address};

const DEFAULT_PORT: u16 = 5672;
/// Waking another thread costs more than a small message does, so loops are added sparingly.
const CORES_PER_THREAD: usize = 4;
const MAX_DEFAULT_THREADS: usize = 4;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A TOML file with listeners, TLS, virtual hosts, users, limits and queue rules
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where to accept AMQP connections; can be repeated [default: 127.0.0.1:5672]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    listen: Vec<SocketAddr>,
    /// The folder for durable queues and persistent messages [default: fairlane-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Store nothing: every queue and message ends with the process
    #[arg(long, conflicts_with = "data_dir")]
    in_memory: bool,
    /// Where to serve the dashboard, the API and the metrics, or `off` [default: 127.0.0.1:15672, if it is free]
    #[arg(long, value_name = "ADDRESS")]
    http: Option<Http>,
    /// How many threads share the connections [default: one for every four cores, up to 4]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS as i64))]
    threads: Option<u16>,
}

pub(super) struct Settings {
    /// Those without TLS come first.
    pub(super) ports: Vec<Port>,
    pub(super) http: Http,
    /// `None` stores nothing.
    pub(super) data_dir: Option<PathBuf>,
    pub(super) threads: NonZeroUsize,
}

pub(super) struct Port {
    pub(super) scheme: &'static str,
    pub(super) address: SocketAddr,
    pub(super) options: ListenOptions,
}

impl Arguments {
    /// The server's own settings, and the config file for the broker's.
    pub(super) fn resolve(self) -> Result<(Settings, Config)> {
        let mut config = Config::read(self.config.as_deref())?;
        let plain = |address| Listener { address, tls: None };
        if !self.listen.is_empty() {
            config.listeners = self.listen.into_iter().map(plain).collect();
        } else if config.listeners.is_empty() {
            config.listeners.push(plain((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()));
        }
        config.listeners.sort_by_key(|listener| listener.tls.is_some());
        config.http = self.http.unwrap_or(config.http);
        check_guarded(&config, self.config)?;

        let in_memory = self.in_memory || (config.in_memory && self.data_dir.is_none());
        let data_dir = self.data_dir.or(config.data_dir.take()).unwrap_or(DEFAULT_DATA_DIR.into());
        let threads = self.threads.map(usize::from).or(config.threads);
        let ports = config.listeners.iter().map(|listener| port(listener, config.heartbeat));
        let settings = Settings {
            ports: ports.collect::<Result<_>>()?,
            http: config.http,
            data_dir: (!in_memory).then_some(data_dir),
            threads: threads.and_then(NonZeroUsize::new).unwrap_or_else(default_threads),
        };
        Ok((settings, config))
    }
}

fn check_guarded(config: &Config, path: Option<PathBuf>) -> Result<()> {
    let http = if let Http::At(address) = config.http { Some(address) } else { None };
    let mut addresses = config.listeners.iter().map(|listener| listener.address).chain(http);
    let open = addresses.find(|address| !Peer::Socket(*address).is_local());
    let Some(open) = open.filter(|_| config.users.is_empty()) else { return Ok(()) };
    let path = path.unwrap_or("fairlane.toml".into());
    bail!(
        "{open} is beyond loopback, and no user is configured; add one with \
         `fairlane user add NAME --config {0}`, and serve with `--config {0}`",
        path.display()
    )
}

fn port(listener: &Listener, heartbeat: Option<Duration>) -> Result<Port> {
    let (address, mut options) = (listener.address, ListenOptions::default());
    if let Some(heartbeat) = heartbeat {
        options = options.heartbeat(heartbeat);
    }
    let Some(tls) = &listener.tls else { return Ok(Port { scheme: "amqp", address, options }) };
    let acceptor = TlsAcceptor::new(&tls.certificate, &tls.key, tls.client_authorities.as_deref());
    Ok(Port {
        scheme: "amqps",
        address,
        options: options.tls(acceptor.context(tls.place.clone())?),
    })
}

fn default_threads() -> NonZeroUsize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    NonZeroUsize::new(MAX_DEFAULT_THREADS.min(cores / CORES_PER_THREAD))
        .unwrap_or(NonZeroUsize::MIN)
}
