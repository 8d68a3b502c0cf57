//! `fairlane publish`.

use anyhow::Result;
use fairlane::{Overflow, Value};
use futures::{TryStreamExt, executor::block_on};

use crate::{
    folder::{Folder, Server},
    process::{Ended, Process},
};

fn publish(server: &Server, arguments: &str, input: impl Into<Vec<u8>>) -> Ended {
    let folder = Folder::new();
    let mut command = folder.command(&format!("publish jobs {arguments}"));
    Process::start(command.env("FAIRLANE_URL", server.url()), input).wait()
}

#[test]
fn sends_each_line_however_the_input_was_saved() -> Result<()> {
    let server = Folder::new().serve("--in-memory");
    for input in
        ["é 1\n two \n", "é 1\n two ", "\u{feff}é 1\r\n\r\n two \r\n", "\né 1\n\n two \n\n"]
    {
        assert_eq!(
            publish(&server, "", input).succeeds().out,
            "published 2 messages to \"jobs\"\n"
        );
        assert_eq!(server.drain("jobs")?, ["é 1", " two "]);
    }
    publish(&server, "", b"\xff\xfea\0\n\0").fails_with("the input is UTF-16");
    publish(&server, "", b"\xe9\0\n").succeeds();
    assert_eq!(server.drain_as("jobs", |job| job.body().to_vec())?, [b"\xe9\0"]);
    Ok(())
}

#[test]
fn sends_its_argument_with_headers_and_a_priority() -> Result<()> {
    let server = Folder::new().serve("--in-memory");
    let ended = publish(&server, "job --header tenant=a=b --priority 3", "not read").succeeds();
    assert_eq!(ended.out, "published 1 message to \"jobs\"\n");
    let sent = server.drain_as("jobs", |job| {
        (job.body().to_vec(), job.header("tenant"), job.properties().priority)
    })?;
    assert_eq!(sent, [("job".into(), Some(Value::from("a=b")), Some(3))]);
    Ok(())
}

#[test]
fn a_delayed_message_is_overtaken() -> Result<()> {
    let server = Folder::new().serve("--in-memory");
    publish(&server, "later --delay 1h", "").succeeds();
    publish(&server, "soon --delay 1ms", "").succeeds();
    let first = block_on(async {
        let jobs = server.client().await?.queue("jobs").existing().await?;
        jobs.consumer().start().await?.try_next().await
    })?;
    assert_eq!(first.expect("the consumer goes on").body(), b"soon");
    Ok(())
}

#[test]
fn takes_a_queue_as_it_is_and_names_the_first_line_that_it_refuses() -> Result<()> {
    let server = Folder::new().serve("--in-memory");
    let jobs = block_on(server.client())?.queue("jobs");
    block_on(jobs.max_length(2).overflow(Overflow::Refuse).declare())?;
    let ended = publish(&server, "", "1\n\n2\n3\n4\n").fails_with("the first is line 4");
    assert_eq!(ended.out, "published 2 messages to \"jobs\"\n");
    assert_eq!(server.drain("jobs")?, ["1", "2"]);
    Ok(())
}
