use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use fairlane::Broker;

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

#[test]
fn each_program_that_needs_no_broker_shows_its_result() -> Result<()> {
    for (program, expected) in [
        (env!("CARGO_BIN_EXE_experiments"), "got 10: 2 4 6 8 10 12 14 16 18 20"),
        (env!("CARGO_BIN_EXE_custom_policy"), "\"packed\"): the workers hold [4, 2, 0]"),
        (env!("CARGO_BIN_EXE_custom_link"), "over JSON lines: resize 1.png"),
        (env!("CARGO_BIN_EXE_on_tokio"), "on tokio's sockets: resize 1.png"),
        (env!("CARGO_BIN_EXE_on_async_std"), "on async-std: resize 3.png"),
    ] {
        let printed = output(&mut Command::new(program))?;
        assert!(printed.contains(expected), "{program} printed:\n{printed}");
    }
    Ok(())
}

struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn the_worker_does_what_the_producer_queued() -> Result<()> {
    let broker = Broker::in_memory();
    let url = format!("amqp://{}", broker.listen("127.0.0.1:0")?);
    output(
        Command::new(env!("CARGO_BIN_EXE_producer")).env("AMQP_URL", &url).args(["1.txt", "2.png"]),
    )?;

    let mut worker = Command::new(env!("CARGO_BIN_EXE_worker"));
    let mut worker = KilledOnDrop(worker.env("AMQP_URL", &url).stdout(Stdio::piped()).spawn()?);
    let mut lines = BufReader::new(worker.0.stdout.take().context("it is piped")?).lines();
    assert_eq!(lines.next().context("the worker ended")??, "resized \"2.png\" to 640 pixels");
    Ok(())
}
