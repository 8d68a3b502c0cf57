//! An HTTP address that is taken.

use std::{io::ErrorKind, net::TcpListener};

use anyhow::Result;

use crate::folder::{Folder, Server};

const SERVE: &str = "serve --in-memory --listen 127.0.0.1:0";

#[test]
fn with_the_default_taken_amqp_is_still_served() -> Result<()> {
    // Nothing connects to it, so it does as well if another program has it.
    let taken = TcpListener::bind("127.0.0.1:15672");
    assert!(taken.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::AddrInUse));
    let folder = Folder::new();
    let server = Server::start(&mut folder.command(SERVE));
    server.fill(&["job"])?;
    assert_eq!(server.drain("jobs")?, ["job"]);
    let ended = server.stop();
    assert!(ended.err.contains("serving AMQP only") && !ended.out.contains("dashboard"));
    Ok(())
}

#[test]
fn one_that_was_asked_for_is_an_error() -> Result<()> {
    let taken = TcpListener::bind("127.0.0.1:0")?;
    let address = taken.local_addr()?;
    let ended = Folder::new().run(&format!("{SERVE} --http {address}"), "");
    assert_eq!(ended.fails_with(&format!("cannot serve HTTP on {address}")).out, "");
    Ok(())
}
