//! Real brokers on free loopback ports, each stopped when its handle is dropped.

use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::{self, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::process::{Background, signal};
use crate::workspace;

const FAIRLANE_PATIENCE: Duration = Duration::from_secs(60);
/// The first start also installs RabbitMQ.
const RABBITMQ_PATIENCE: Duration = Duration::from_secs(600);

/// A running broker that lets in `guest` with the password `guest`.
#[derive(Debug)]
pub struct Server {
    process: Background,
    address: SocketAddr,
    pid: u32,
}

impl Server {
    /// Starts `binary serve` with further arguments, such as `--in-memory`, and waits until it
    /// listens.
    pub fn fairlane(
        binary: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Self> {
        let mut command = Command::new(binary);
        command.args(["serve", "--listen", "127.0.0.1:0"]).args(arguments);
        let process = Background::start(&mut command)?;
        let address = process
            .wait_for_line("listening on amqp://", FAIRLANE_PATIENCE)
            .context("Fairlane did not start")?;
        Ok(Self { address: address.parse()?, pid: process.pid(), process })
    }

    /// Starts a throwaway RabbitMQ with further lines for `rabbitmq.conf`, and waits until it
    /// listens.
    pub fn rabbitmq(config: &[&str]) -> Result<Self> {
        let port = free_rabbitmq_port()?;
        Self::await_rabbitmq(Background::start(rabbitmq_command(port).args(config))?, port)
    }

    /// Starts a RabbitMQ cluster and waits until every node listens. The first node runs the name
    /// service, so it is the one to keep alive.
    pub fn rabbitmq_cluster(size: usize) -> Result<Vec<Self>> {
        let ports = (0..size).map(|_| free_rabbitmq_port()).collect::<Result<Vec<_>>>()?;
        let members = ports.iter().map(u16::to_string).collect::<Vec<_>>().join(" ");
        let cookie = RandomState::new().hash_one(&members).to_string();
        let start = |&port: &u16| {
            let cluster = [("CLUSTER_PORTS", &members), ("CLUSTER_COOKIE", &cookie)];
            Background::start(rabbitmq_command(port).envs(cluster))
        };
        // The nodes wait for each other, so all are started before any is waited for.
        let nodes = ports.iter().map(start).collect::<Result<Vec<_>>>()?;
        nodes.into_iter().zip(ports).map(|(node, port)| Self::await_rabbitmq(node, port)).collect()
    }

    fn await_rabbitmq(process: Background, port: u16) -> Result<Self> {
        let pid =
            process.wait_for_line("ready ", RABBITMQ_PATIENCE).context("RabbitMQ did not start")?;
        Ok(Self { process, address: (Ipv4Addr::LOCALHOST, port).into(), pid: pid.parse()? })
    }

    /// Where the broker accepts AMQP connections.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL that logs in to the default virtual host.
    pub fn url(&self) -> String {
        format!("amqp://guest:guest@{}/%2F", self.address)
    }

    /// The broker's own process, which for RabbitMQ is the Erlang machine.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Ends the broker with SIGKILL. Fails if it had already ended.
    pub fn kill(mut self) -> Result<()> {
        ensure!(self.process.is_running(), "the broker at {} ended by itself", self.address);
        signal(self.pid, "KILL")?;
        ensure!(self.process.wait_for_end(), "process {} outlived SIGKILL", self.pid);
        Ok(())
    }
}

fn rabbitmq_command(port: u16) -> Command {
    let mut command = Command::new(workspace::root().join("tools/rabbitmq"));
    command.arg(port.to_string());
    command
}

/// A port that is free, as are the two that `tools/rabbitmq` derives from it.
///
/// RabbitMQ binds them seconds later. So all three lie below the range that the system hands out
/// for port 0, no port is offered twice, and each process starts its search somewhere else.
fn free_rabbitmq_port() -> Result<u16> {
    const FIRST: u16 = 10_000;
    const COUNT: u32 = 2_700;
    static TRIED: AtomicU32 = AtomicU32::new(0);

    let is_free = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
    (0..COUNT)
        .map(|_| process::id() % COUNT * 7 + TRIED.fetch_add(1, Ordering::Relaxed))
        .map(|offset| FIRST + (offset % COUNT) as u16)
        .find(|&port| [port, port + 10_000, port + 20_000].into_iter().all(is_free))
        .context("no loopback port is free for RabbitMQ")
}
