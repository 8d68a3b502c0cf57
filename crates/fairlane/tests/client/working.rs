//! Workers, on any broker.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use fairlane::{Backoff, Client, Error, Failure, Job, Queue};
use futures::{StreamExt, channel::mpsc, future::pending};

use crate::place::{Place, Test, drain, take, text, until, until_ready};

const BRIEF: Backoff = Backoff::linear(Duration::from_millis(1), Duration::from_millis(2));

async fn dead_letters(client: &Client, jobs: &Queue) -> Test<Queue> {
    Ok(client.queue(format!("{}.dead", jobs.name())).declare().await?)
}

async fn jobs_are_acked_and_failures_retried_then_dead_lettered(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    let dead = dead_letters(&client, &jobs).await?;
    for job in ["fine", "flaky", "broken", "buggy", "hopeless"] {
        jobs.publish(job).header("tenant", "acme").await?;
    }
    let runs = RefCell::new(Vec::new());
    let handler = async |job: Job| {
        runs.borrow_mut().push(format!("{} {}", text(&job), job.failed_attempts()));
        match (text(&job), job.failed_attempts()) {
            ("fine", _) | ("flaky", 1) => Ok(()),
            ("buggy", _) => std::panic::resume_unwind(Box::new("off by one")),
            ("hopeless", _) => Err(Failure::permanent("no such user")),
            _ => Err("disk full".into()),
        }
    };
    let finished = async || Ok(runs.borrow().len() == 10 && dead.counts().await?.ready == 3);
    let worker = jobs.worker().max_attempts(3).backoff(BRIEF).until(until(finished));
    worker.run_raw(handler).await?;

    runs.borrow_mut().sort();
    let expected =
        "broken 0,broken 1,broken 2,buggy 0,buggy 1,buggy 2,fine 0,flaky 0,flaky 1,hopeless 0";
    assert_eq!(runs.borrow().join(","), expected);
    assert_eq!(jobs.counts().await?.ready, 0);
    for _ in 0..3 {
        let letter = take(&dead).await?;
        let reason = match text(&letter) {
            "broken" => "disk full",
            "buggy" => "panicked: off by one",
            _ => "no such user",
        };
        assert_eq!(letter.header("x-rejection-reason"), Some(reason.into()));
        assert_eq!((letter.header("tenant"), letter.failed_attempts()), (Some("acme".into()), 0));
        letter.ack().await?;
    }
    Ok(())
}

async fn a_payload_of_the_wrong_type_goes_to_the_queues_own_dead_letters(place: Place) -> Test {
    let (client, dead) = place.queue().await?;
    let jobs = client.queue(place.name("typed")).dead_letter_to(dead.name()).declare().await?;
    jobs.publish_all(["2", "three", "4"]).await?;
    let sum = Cell::new(0);
    let finished = async || Ok(sum.get() == 6);
    let add = async |n: u32| {
        sum.set(sum.get() + n);
        Ok::<_, Failure>(())
    };
    jobs.worker().until(until(finished)).run(add).await?;

    let letter = take(&dead).await?;
    assert_eq!(text(&letter), "three");
    assert!(letter.header("x-rejection-reason").is_some());
    Ok(())
}

async fn shutdown_finishes_started_jobs_and_releases_the_rest(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    jobs.publish_all(["1", "2", "3", "4", "5"]).await?;
    let (started, mut starts) = mpsc::unbounded();
    let handler = async |_: Job| {
        started.unbounded_send(())?;
        let cancelled = async || Ok(jobs.counts().await?.consumers == 0);
        until(cancelled).await
    };
    let two_started = starts.by_ref().take(2).count();
    jobs.worker().concurrency(2).until(two_started).run_raw(handler).await?;

    until_ready(&jobs, 3).await?;
    let mut rest = drain(&jobs).await?;
    rest.sort();
    assert_eq!(rest, ["3", "4", "5"]);
    Ok(())
}

async fn a_job_over_its_time_limit_fails(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    let dead = client.queue(place.name("elsewhere")).declare().await?;
    jobs.publish("endless").await?;
    let worker = jobs.worker().time_limit(Duration::from_millis(1)).max_attempts(1);
    let worker = worker.dead_letter_to(dead.name()).until(until_ready(&dead, 1));
    worker.run_raw(|_| pending::<Result<(), Failure>>()).await?;
    let reason = take(&dead).await?.header("x-rejection-reason");
    assert_eq!(reason, Some("still running at its time limit of 1ms".into()));
    Ok(())
}

async fn a_worker_outlives_its_connection_but_not_its_queue(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    jobs.publish("job").await?;
    let handler = async |job: Job| match job.is_redelivered() {
        false => place.reconnect(&client).await,
        true => Ok(jobs.delete().await.map(drop)?),
    };
    assert!(matches!(jobs.worker().run_raw(handler).await, Err(Error::Cancelled(_))));
    assert!(client.queue(place.name("jobs.dead")).existing().await.is_ok());
    Ok(())
}

everywhere!(
    jobs_are_acked_and_failures_retried_then_dead_lettered,
    a_payload_of_the_wrong_type_goes_to_the_queues_own_dead_letters,
    shutdown_finishes_started_jobs_and_releases_the_rest,
    a_job_over_its_time_limit_fails,
    a_worker_outlives_its_connection_but_not_its_queue,
);
