//! `fairlane serve`: starting, stopping and storing.

use std::{
    fs,
    net::{SocketAddr, TcpStream},
};

use anyhow::Result;
use futures::executor::block_on;
use rustix::process::Signal;

use crate::folder::{BINARY, Folder, SERVE, Server};

#[test]
fn says_on_which_port_it_listens_and_nothing_else() -> Result<()> {
    let folder = Folder::new();
    let server = folder.serve("--in-memory");
    let address: SocketAddr = server.address.parse()?;
    assert!(address.ip().is_loopback() && address.port() != 0);
    server.fill(&["job"])?;

    let ended = server.stop();
    assert_eq!(ended.out, format!("listening on amqp://{address}\n"));
    assert!(!ended.err.contains('\x1b'), "a log that is piped has no colours");
    assert_eq!(fs::read_dir(folder.path(""))?.count(), 0);
    Ok(())
}

#[test]
fn keeps_messages_in_its_default_folder_however_it_is_stopped() -> Result<()> {
    for signal in [Signal::TERM, Signal::INT, Signal::KILL] {
        let folder = Folder::new();
        let server = folder.serve("");
        server.fill(&["first", "second"])?;
        let _connected = block_on(server.client())?;
        let ended = server.process.stop(signal);
        let was_killed = signal == Signal::KILL;
        if !was_killed {
            ended.succeeds();
        }

        let server = folder.serve("--data-dir fairlane-data");
        let jobs = server.drain_as("jobs", |job| (job.body().to_vec(), job.is_redelivered()))?;
        assert_eq!(jobs, [("first".into(), was_killed), ("second".into(), was_killed)]);
    }
    Ok(())
}

#[test]
fn refuses_a_folder_or_a_port_that_another_broker_has() -> Result<()> {
    let folder = Folder::new();
    let server = folder.serve("");
    let second = folder.run(SERVE, "").fails_with("another broker is using it");
    assert!(second.out.is_empty() && second.err.contains("fairlane-data"), "{second:?}");

    let address = &server.address;
    folder
        .run(&format!("serve --in-memory --http off --listen {address}"), "")
        .fails_with(&format!("cannot listen on {address}"));
    server.fill(&["job"])
}

#[test]
fn refuses_to_listen_beyond_loopback_with_no_user() {
    let folder = Folder::new();
    // The data is opened before any port. So even without the guard, nothing would be bound.
    folder.write("not-a-folder", "");
    folder.write("open.toml", "[[listeners]]\naddress = '0.0.0.0:0'");
    for options in [
        "--http off --listen 0.0.0.0:0",
        "--http off --listen 127.0.0.1:0 --listen [::]:0",
        "--http off --config open.toml",
        "--http 0.0.0.0:0 --listen 127.0.0.1:0",
    ] {
        folder
            .run(&format!("serve --data-dir not-a-folder {options}"), "")
            .fails_with("no user is configured; add one with `fairlane user add NAME");
    }
}

#[test]
fn goes_on_when_it_has_run_out_of_file_descriptors() -> Result<()> {
    const DESCRIPTORS: usize = 64;
    let folder = Folder::new();
    let script = format!("ulimit -n {DESCRIPTORS} && exec \"$0\" {SERVE}");
    let mut server = Server::start(folder.program("sh").args(["-c", &script, BINARY]));
    let client = block_on(server.client())?;

    let crowd = (0..DESCRIPTORS).map(|_| TcpStream::connect(&server.address));
    let crowd = crowd.collect::<Result<Vec<_>, _>>()?;
    server.process.err.wait_for("cannot accept connections for now");
    block_on(async { client.queue("jobs").declare().await?.publish("meanwhile").await })?;

    drop(crowd);
    assert_eq!(server.drain("jobs")?, ["meanwhile"]);
    server.stop();
    Ok(())
}
