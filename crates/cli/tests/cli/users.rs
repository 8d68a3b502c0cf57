//! `fairlane user`, and what users may do.

use std::{fs, os::unix::fs::PermissionsExt};

use anyhow::Result;
use fairlane::{Client, protocol::ReplyCode};
use futures::{executor::block_on, future::try_join_all};

use crate::folder::{Folder, Server};

const OPTIONS: &str = "--in-memory --config fairlane.toml";

async fn log_in(server: &Server, user: &str, password: &str) -> fairlane::Result<Client> {
    fairlane::connect(server.url()).login(user, password).await
}

fn refusal<T>(attempt: impl IntoFuture<Output = fairlane::Result<T>>) -> Option<ReplyCode> {
    Some(block_on(attempt.into_future()).err()?.code().expect("the broker has refused it"))
}

#[test]
fn only_an_added_user_with_its_password_gets_in() -> Result<()> {
    let folder = Folder::new();
    folder.run("user add worker", "\u{feff}open sesame\r\n").succeeds();
    assert!(!folder.read("fairlane.toml").contains("sesame"));
    assert_eq!(fs::metadata(folder.path("fairlane.toml"))?.permissions().mode() & 0o777, 0o600);

    let server = folder.serve(OPTIONS);
    block_on(try_join_all((0..20).map(|_| log_in(&server, "worker", "open sesame"))))?;
    for (user, password) in [("worker", "open"), ("other", "open sesame"), ("guest", "guest")] {
        assert_eq!(refusal(log_in(&server, user, password)), Some(ReplyCode::ACCESS_REFUSED));
    }
    Ok(())
}

#[test]
fn a_new_password_replaces_the_old_and_the_rest_of_the_file_stays() {
    let folder = Folder::new();
    let before = "# Ours.\nthreads = 1 # Enough.\n";
    folder.write("fairlane.toml", before);
    folder.run("user add worker", "old").succeeds();
    folder.run("user password worker", "new").succeeds();
    assert!(folder.read("fairlane.toml").starts_with(before));

    let server = folder.serve(OPTIONS);
    assert_eq!(refusal(log_in(&server, "worker", "new")), None);
    assert_eq!(refusal(log_in(&server, "worker", "old")), Some(ReplyCode::ACCESS_REFUSED));
}

#[test]
fn a_refused_edit_changes_nothing() {
    let folder = Folder::new();
    folder.run("user add worker", "secret").succeeds();
    let before = folder.read("fairlane.toml");
    folder.run("user add worker", "other").fails_with("has a user \"worker\" already");
    folder.run("user password nobody", "other").fails_with("has no user \"nobody\"");
    folder.run("user add other", "\n").fails_with("no password was given");
    assert_eq!(folder.read("fairlane.toml"), before);

    folder.write("broken.toml", "thread = 1");
    folder.run("user add worker --config broken.toml", "secret").fails_with("line 1: unknown key");
    assert_eq!(folder.read("broken.toml"), "thread = 1");
}

#[test]
fn permissions_hold_for_each_virtual_host() -> Result<()> {
    let folder = Folder::new();
    let rights = "--virtual-host billing --configure ^mine --write ^amq.default$ --read ^mine.in$";
    folder.run(&format!("user add worker {rights}"), "secret").succeeds();
    let server = folder.serve(OPTIONS);
    assert_eq!(refusal(log_in(&server, "worker", "secret")), Some(ReplyCode::NOT_ALLOWED));

    let url = format!("amqp://worker:secret@{}/billing", server.address);
    let client = block_on(fairlane::connect(url).into_future())?;
    let (input, output) = (client.queue("mine.in").declare(), client.queue("mine.out").declare());
    let (input, output) = (block_on(input)?, block_on(output)?);
    let exchange = block_on(client.exchange("mine.news").declare())?;
    assert_eq!(refusal(output.publish("job")), None);
    assert_eq!(refusal(input.get()), None);

    let refused = Some(ReplyCode::ACCESS_REFUSED);
    assert_eq!(refusal(client.queue("theirs").declare()), refused);
    assert_eq!(refusal(exchange.publish("key", "news")), refused);
    assert_eq!(refusal(output.get()), refused);
    Ok(())
}

#[test]
fn secrets_are_in_no_output() {
    let folder = Folder::new();
    let added = folder.run("user add worker --log trace", "hunter2").succeeds();
    let server = folder.serve(&format!("{OPTIONS} --log trace"));
    let publish = |login: &str, rest: &str| {
        let url = format!("amqp://{login}@{}{rest}", server.address);
        folder.run(&format!("publish jobs job --log trace --url {url}"), "")
    };
    let all = [
        added,
        publish("worker:hunter2", "").succeeds(),
        publish("worker:hunter2!", "").fails_with("ACCESS_REFUSED"),
        publish("worker:hunter2", "?unheard=of").fails_with("unknown parameter"),
        publish("worker:hunter2%", "").fails_with("error: "),
        server.stop(),
    ];
    let said = format!("{all:?}");
    assert!(said.contains("refused a login"), "{said}");
    assert!(!said.contains("hunter2") && !said.contains("$argon2"), "{said}");
}
