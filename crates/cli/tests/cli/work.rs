//! `fairlane work`.

use anyhow::Result;
use futures::{TryStreamExt, executor::block_on};
use rustix::process::Signal;

use crate::{
    folder::{Folder, Server},
    process::Process,
};

/// Runs until the file `hold` is gone.
const WHILE_HELD: &str = "while [ -e hold ]; do sleep 0.01; done";

fn setting(jobs: &[&str]) -> Result<(Folder, Server)> {
    let folder = Folder::new();
    let server = folder.serve("--in-memory");
    server.fill(jobs)?;
    folder.write("hold", "");
    Ok((folder, server))
}

fn work(folder: &Folder, server: &Server, options: &str, script: &str) -> Process {
    let line = format!("work jobs --url {} {options} -- sh -c", server.url());
    Process::start(folder.command(&line).arg(script), "")
}

/// Waits for the first message of a queue that may not exist yet.
fn first_of(server: &Server, queue: &str) -> Result<Vec<u8>> {
    block_on(async {
        let queue = server.client().await?.queue(queue).declare().await?;
        let job = queue.consumer().start().await?.try_next().await?;
        Ok(job.expect("the consumer goes on").body().to_vec())
    })
}

#[test]
fn runs_the_command_for_each_job_and_acks_it() -> Result<()> {
    let (folder, server) = setting(&["one", "$(two)"])?;
    let mut worker = work(&folder, &server, "", "echo $FAIRLANE_QUEUE $FAIRLANE_ATTEMPT $(cat)");
    worker.out.wait_for("two");
    assert_eq!(worker.stop(Signal::INT).succeeds().out, "jobs 1 one\njobs 1 $(two)\n");
    assert_eq!(server.drain("jobs")?, [""; 0]);
    Ok(())
}

#[test]
fn retries_a_failing_job_and_then_dead_letters_it() -> Result<()> {
    let (folder, server) = setting(&["poison"])?;
    let options = "--max-attempts 3 --backoff 1ms";
    let worker = work(&folder, &server, options, "echo $FAIRLANE_ATTEMPT; exit 7");
    assert_eq!(first_of(&server, "jobs.dead")?, b"poison");
    assert_eq!(worker.stop(Signal::TERM).succeeds().out, "1\n2\n3\n");
    assert_eq!(server.drain("jobs")?, [""; 0]);
    Ok(())
}

#[test]
fn kills_a_job_at_its_time_limit_with_all_that_it_started() -> Result<()> {
    let (folder, server) = setting(&["endless"])?;
    let options = "--max-attempts 1 --time-limit 50ms --dead-letter-to slow";
    let worker = work(&folder, &server, options, &format!("({WHILE_HELD}) & wait"));
    assert_eq!(first_of(&server, "slow")?, b"endless");
    worker.stop(Signal::TERM).succeeds();
    Ok(())
}

#[test]
fn finishes_the_jobs_that_have_started_when_told_to_stop() -> Result<()> {
    let (folder, server) = setting(&["one", "two", "three"])?;
    let mut worker =
        work(&folder, &server, "--concurrency 2", &format!("echo $(cat); {WHILE_HELD}"));
    worker.out.wait_for("one");
    worker.out.wait_for("two");
    worker.signal(Signal::TERM);
    worker.err.wait_for("finishing the jobs");
    std::fs::remove_file(folder.path("hold"))?;
    worker.wait().succeeds();
    assert_eq!(server.drain("jobs")?, ["three"]);
    Ok(())
}

#[test]
fn a_second_signal_kills_the_job_and_gives_it_back() -> Result<()> {
    let (folder, server) = setting(&["endless"])?;
    let mut worker = work(&folder, &server, "", &format!("echo started; {WHILE_HELD}"));
    worker.out.wait_for("started");
    worker.signal(Signal::INT);
    worker.err.wait_for("finishing the jobs");
    worker.stop(Signal::INT).fails_with("unfinished jobs will run again");
    assert_eq!(first_of(&server, "jobs")?, b"endless");
    Ok(())
}

#[test]
fn a_command_that_does_not_exist_uses_up_no_job() -> Result<()> {
    let (folder, server) = setting(&["job"])?;
    let line = format!("work jobs --url {} -- ./missing", server.url());
    folder.run(&line, "").fails_with("cannot run \"./missing\"");
    assert_eq!(server.drain_as("jobs", |job| job.is_redelivered())?, [false]);
    Ok(())
}
