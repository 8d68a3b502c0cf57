//! A scratch folder to run commands and servers in.

use std::{fs, path::PathBuf, process::Command};

use anyhow::Result;
use fairlane::{Client, Delivery};
use futures::executor::block_on;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::process::{Ended, Process};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_fairlane");
pub(crate) const SERVE: &str = "serve --listen 127.0.0.1:0 --http off";

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().expect("there is room for a folder"))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).expect("the folder can be written");
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect("the file is there")
    }

    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0);
        for setting in ["URL", "LOG", "HTTP", "USER", "PASSWORD", "VHOST"] {
            command.env_remove(format!("FAIRLANE_{setting}"));
        }
        command
    }

    /// `fairlane`, with the words of `line` as its arguments.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(line.split_whitespace());
        command
    }

    pub(crate) fn run(&self, line: &str, input: impl Into<Vec<u8>>) -> Ended {
        Process::start(&mut self.command(line), input).wait()
    }

    pub(crate) fn serve(&self, options: &str) -> Server {
        Server::start(&mut self.command(&format!("{SERVE} {options}")))
    }
}

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) address: String,
}

impl Server {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut process = Process::start(command, "");
        let Some(line) = process.out.line() else { panic!("it ended: {:?}", process.wait()) };
        let address = line.strip_prefix("listening on amqp://").expect("it says so first").into();
        Self { process, address }
    }

    pub(crate) fn url(&self) -> String {
        format!("amqp://{}", self.address)
    }

    pub(crate) async fn client(&self) -> fairlane::Result<Client> {
        fairlane::connect(self.url()).no_reconnect().await
    }

    /// Declares the queue `jobs`, and publishes to it.
    pub(crate) fn fill(&self, bodies: &[&str]) -> Result<()> {
        block_on(async {
            let client = self.client().await?;
            client.queue("jobs").declare().await?.publish_all(bodies).await?;
            Ok(client.close().await?)
        })
    }

    /// Acks what is ready, and returns what `view` makes of each message.
    pub(crate) fn drain_as<T>(&self, queue: &str, view: impl Fn(&Delivery) -> T) -> Result<Vec<T>> {
        block_on(async {
            let client = self.client().await?;
            let queue = client.queue(queue).existing().await?;
            let mut views = Vec::new();
            while let Some(delivery) = queue.get().await? {
                views.push(view(&delivery));
                delivery.ack().await?;
            }
            client.close().await?;
            Ok(views)
        })
    }

    pub(crate) fn drain(&self, queue: &str) -> Result<Vec<String>> {
        self.drain_as(queue, |delivery| String::from_utf8_lossy(delivery.body()).into())
    }

    pub(crate) fn stop(self) -> Ended {
        self.process.stop(Signal::TERM).succeeds()
    }
}
