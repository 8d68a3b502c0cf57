//! Workers on the manual clock.

use std::cell::{Cell, RefCell};

use fairlane::{Backoff, Failure, Job, QueueBuilder, Worker, protocol::ConnectionEvent};
use futures::future::{join, pending, try_join};

use crate::{
    place::{Test, drain},
    stage::{SECOND, Stage},
};

/// The seconds at which a job that always fails is tried. It must end in the queue `dead`.
async fn attempts(
    stage: Stage,
    queue: fn(QueueBuilder) -> QueueBuilder,
    worker: fn(Worker) -> Worker,
    dead: &str,
) -> Test<Vec<u64>> {
    let jobs = queue(stage.client.queue("jobs")).declare().await?;
    jobs.publish("job").await?;
    let times = RefCell::new(Vec::new());
    let fail = async |_: Job| {
        times.borrow_mut().push(stage.clock.elapsed().as_secs());
        Err("no luck")
    };
    worker(jobs.worker()).until(stage.clock.sleep(SECOND * 7200)).run_raw(fail).await?;
    assert_eq!(drain(&stage.client.queue(dead).existing().await?).await?, ["job"]);
    assert!(jobs.get().await?.is_none());
    Ok(times.take())
}

#[test]
fn by_default_a_job_is_tried_five_times_with_doubling_waits() -> Test {
    Stage::run(async |stage| {
        let times = attempts(stage, |queue| queue, |worker| worker, "jobs.dead").await?;
        assert!(matches!(times[..], [0, 1, 2..=3, 5..=7, 11..=15]), "{times:?}");
        Ok(())
    })?;
    Stage::run_without_extensions(async |stage| {
        assert_eq!(attempts(stage, |queue| queue, |it| it, "jobs.dead").await?, [0, 1, 3, 7, 15]);
        Ok(())
    })
}

#[test]
fn the_queues_own_rules_hold_where_the_worker_has_none() -> Test {
    Stage::run(async |stage| {
        let queue = |queue: QueueBuilder| {
            let backoff = Backoff::linear(SECOND * 10, SECOND * 10);
            queue.backoff(backoff).delivery_limit(6).dead_letter_to("morgue")
        };
        let times = attempts(stage, queue, |worker| worker, "morgue").await?;
        assert_eq!(times, [0, 10, 20, 30, 40, 50, 60]);
        Ok(())
    })
}

/// The second at which a good job is done, behind a bad one and while publishers are blocked for a
/// minute. The bad one must end as a dead letter.
async fn done_while_blocked(stage: Stage, queue: fn(QueueBuilder) -> QueueBuilder) -> Test<u64> {
    let jobs = queue(stage.client.queue("jobs")).declare().await?;
    jobs.publish_all(["bad", "good"]).await?;
    stage.tap.inject(ConnectionEvent::Blocked("low on memory".into()));
    let done = Cell::new(u64::MAX);
    let handle = async |job: Job| match job.body() {
        b"bad" => Err(Failure::permanent("no luck")),
        _ => {
            done.set(stage.clock.elapsed().as_secs());
            Ok(())
        }
    };
    let shortage = async {
        stage.clock.sleep(SECOND * 60).await;
        stage.tap.inject(ConnectionEvent::Unblocked);
        stage.clock.sleep(SECOND * 60).await;
    };
    jobs.worker().dead_letter_to("jobs.dead").until(shortage).run_raw(handle).await?;
    assert_eq!(drain(&stage.client.queue("jobs.dead").existing().await?).await?, ["bad"]);
    Ok(done.get())
}

#[test]
fn a_worker_goes_on_while_it_cannot_copy_a_failed_job() -> Test {
    Stage::run(async |stage| {
        assert_eq!(done_while_blocked(stage, |queue| queue.dead_letter_to("other")).await?, 0);
        Ok(())
    })
}

#[test]
fn a_standard_broker_is_waited_for_since_it_might_discard_the_job() -> Test {
    Stage::run_without_extensions(async |stage| {
        assert_eq!(done_while_blocked(stage, |queue| queue).await?, 60);
        Ok(())
    })
}

#[test]
fn a_delivery_limit_without_a_target_loses_no_job() -> Test {
    Stage::run(async |stage| {
        let worker =
            |worker: Worker| worker.max_attempts(9).backoff(Backoff::linear(SECOND, SECOND));
        assert_eq!(attempts(stage, |it| it.delivery_limit(1), worker, "jobs.dead").await?, [0, 1]);
        Ok(())
    })
}

#[test]
fn a_long_job_outlasts_the_queues_timeout() -> Test {
    Stage::run(async |stage| {
        let queue = stage.client.queue("jobs").ack_timeout(SECOND).dead_letter_to("dead");
        let jobs = queue.declare().await?;
        jobs.publish_all(["1", "2"]).await?;
        let finished = RefCell::new(Vec::new());
        let work = async |_: Job| {
            stage.clock.sleep(SECOND * 60).await;
            finished.borrow_mut().push(stage.clock.elapsed().as_secs());
            Ok::<_, Failure>(())
        };
        jobs.worker().until(stage.clock.sleep(SECOND * 600)).run_raw(work).await?;
        assert_eq!(finished.take(), [60, 120]);
        assert!(stage.client.queue("dead").existing().await?.get().await?.is_none());
        Ok(())
    })
}

#[test]
fn a_worker_runs_as_many_jobs_at_once_as_it_is_told() -> Test {
    let test = async |stage: Stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        jobs.publish_all(["job"; 7]).await?;
        let starts = RefCell::new(Vec::new());
        let work = async |_: Job| {
            starts.borrow_mut().push(stage.clock.elapsed().as_secs());
            stage.clock.sleep(SECOND).await;
            Ok::<_, Failure>(())
        };
        jobs.worker().concurrency(3).until(stage.clock.sleep(SECOND * 9)).run_raw(work).await?;
        assert_eq!(starts.take(), [0, 0, 0, 1, 1, 1, 2]);
        Ok(())
    };
    Stage::run(test).and(Stage::run_without_extensions(test))
}

#[test]
fn a_worker_can_be_spawned_and_ends_with_its_client() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        let worker = stage.clock.spawn(jobs.worker().run(|_: u8| pending::<Result<(), Failure>>()));
        stage.settle().await;
        try_join(worker, stage.client.close()).await?;
        Ok(())
    })
}

#[test]
fn a_worker_starts_again_if_the_connection_breaks_as_it_starts() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        jobs.publish_json(&7).await?;
        let done = RefCell::new(Vec::new());
        let work = async |job: u8| {
            done.borrow_mut().push(job);
            Ok::<_, Failure>(())
        };
        stage.tap.deafen(true);
        let worker = jobs.worker().until(stage.clock.sleep(SECOND)).run(work);
        join(worker, async { stage.tap.cut() }).await.0?;
        assert_eq!(done.take(), [7]);
        Ok(())
    })
}
