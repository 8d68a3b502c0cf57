//! The brokers that benchmarks run on.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;
use ureq::Agent;
use xtask::servers::Server;
use xtask::workspace::{self, Profile};

use crate::generator::{Load, Run, Until};

/// `guest:guest`, as HTTP's basic authentication writes it.
const GUEST: &str = "Basic Z3Vlc3Q6Z3Vlc3Q=";
/// Long enough for RabbitMQ to finish booting and to load the code that a load runs through.
const WARM_UP: Duration = Duration::from_secs(2);

/// Builds and starts each broker when it is first needed.
#[derive(Debug)]
pub(crate) struct Rig {
    /// How long a timed run publishes for.
    pub(crate) duration: Duration,
    binary: Option<PathBuf>,
    rabbitmq: Option<Server>,
}

impl Rig {
    pub(crate) fn new(duration: Duration, binary: Option<PathBuf>) -> Self {
        Self { duration, binary, rabbitmq: None }
    }

    pub(crate) fn binary(&mut self) -> Result<&Path> {
        let binary =
            self.binary.take().map_or_else(|| workspace::build_fairlane(Profile::Release), Ok);
        Ok(self.binary.insert(binary?))
    }

    /// A new `fairlane serve` with default settings and an empty data folder.
    pub(crate) fn fairlane(&mut self) -> Result<Fairlane> {
        Fairlane::start(self.binary()?, tempfile::tempdir()?, &[])
    }

    /// The one RabbitMQ, which takes too long to start for each run to have its own.
    pub(crate) fn rabbitmq(&mut self) -> Result<&Server> {
        let server = self.rabbitmq.take().map_or_else(start_rabbitmq, Ok)?;
        Ok(self.rabbitmq.insert(server))
    }

    /// Stops RabbitMQ, and with it whatever a run has left there.
    pub(crate) fn stop_rabbitmq(&mut self) {
        self.rabbitmq = None;
    }
}

fn start_rabbitmq() -> Result<Server> {
    let server = Server::rabbitmq(&[])?;
    let mut run = Run::prepare(server.address(), Load::PLAIN)?;
    run.subscribe()?;
    run.flow(Until::Elapsed(WARM_UP))?;
    run.finish()?;
    Ok(server)
}

/// A running `fairlane serve`, with its HTTP side and its data folder.
#[derive(Debug)]
pub(crate) struct Fairlane {
    server: Server,
    pub(crate) http: Http,
    data: TempDir,
}

impl Fairlane {
    pub(crate) fn start(binary: &Path, data: TempDir, more: &[&OsStr]) -> Result<Self> {
        let http = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let http_text = http.to_string();
        let arguments = ["--http", &http_text, "--data-dir"].map(OsStr::new);
        let arguments = [&arguments[..], &[data.path().as_os_str()], more].concat();
        let agent = Agent::config_builder().proxy(None).build().into();
        let http = Http { address: http, agent };
        Ok(Self { server: Server::fairlane(binary, arguments)?, http, data })
    }

    /// Stops the broker in order, and leaves its data.
    pub(crate) fn stop(self) -> TempDir {
        self.data
    }
}

impl Deref for Fairlane {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

/// The HTTP side of a Fairlane.
#[derive(Debug)]
pub(crate) struct Http {
    address: SocketAddr,
    agent: Agent,
}

impl Http {
    pub(crate) fn get(&self, path: &str) -> Result<String> {
        let request = self.agent.get(format!("http://{}{path}", self.address));
        let response = request.header("Authorization", GUEST).call();
        Ok(response.with_context(|| format!("GET {path}"))?.body_mut().read_to_string()?)
    }

    pub(crate) fn post(&self, path: &str) -> Result<String> {
        let request = self.agent.post(format!("http://{}{path}", self.address));
        let response = request.header("Authorization", GUEST).send(&[]);
        Ok(response.with_context(|| format!("POST {path}"))?.body_mut().read_to_string()?)
    }

    /// How long the engine's lock has been held since the start, in seconds.
    pub(crate) fn engine_busy(&self) -> Result<f64> {
        const COUNTER: &str = "fairlane_engine_busy_seconds_total";
        let metrics = self.get("/metrics")?;
        let line = metrics.lines().find(|line| line.starts_with(COUNTER));
        let value = line.and_then(|line| line.rsplit(' ').next());
        Ok(value.with_context(|| format!("/metrics has no {COUNTER}"))?.parse()?)
    }
}
