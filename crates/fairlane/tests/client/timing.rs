//! Delays, timeouts, pacing and keys, to the millisecond.

use fairlane::{Backoff, Error, Routing, Status};
use futures::{FutureExt, StreamExt};

use crate::{
    place::{Test, drain, next, text},
    stage::{SECOND, Stage},
};

#[test]
fn a_job_that_keeps_being_dropped_is_paced() -> Test {
    let test = async |stage: Stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        jobs.publish("poison").await?;
        let mut consumer = jobs.consumer().start().await?;
        for arrival in [0, 0, 250, 500] {
            drop(next(&mut consumer).await?);
            assert_eq!(stage.millis(), arrival);
        }
        Ok(())
    };
    Stage::run(test).and(Stage::run_without_extensions(test))
}

#[test]
fn a_job_is_retried_after_the_time_given_even_if_its_consumer_leaves() -> Test {
    let test = async |stage: Stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        jobs.publish("job").await?;
        let job = next(&mut jobs.consumer().start().await?).await?;
        job.retry_after(SECOND * 7).await?;
        assert!(next(&mut jobs.consumer().start().await?).await?.is_redelivered());
        assert_eq!(stage.millis(), 7000);
        Ok(())
    };
    Stage::run(test).and(Stage::run_without_extensions(test))
}

#[test]
fn a_queue_backs_off_failures_and_not_releases() -> Test {
    Stage::run(async |stage| {
        let backoff = Backoff::linear(SECOND, SECOND * 2);
        let jobs = stage.client.queue("jobs").backoff(backoff).declare().await?;
        jobs.publish("job").await?;
        let mut consumer = jobs.consumer().start().await?;
        next(&mut consumer).await?.release().await?;
        for arrival in [0, 1000, 3000, 5000] {
            next(&mut consumer).await?.retry().await?;
            assert_eq!(stage.millis(), arrival);
        }
        Ok(())
    })
}

#[test]
fn a_short_delay_overtakes_a_long_one() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        let later =
            stage.client.exchange("later").routing(Routing::Fanout).delayed().declare().await?;
        jobs.bind(&later, "").await?;
        jobs.publish("long").delay(SECOND * 60).await?;
        later.publish("", "short").delay(SECOND).await?;
        let mut consumer = jobs.consumer().start().await?;
        for expected in [("short", 1000), ("long", 60_000)] {
            let job = next(&mut consumer).await?;
            assert_eq!((text(&job), stage.millis()), expected);
            job.ack().await?;
        }
        Ok(())
    })
}

#[test]
fn a_deadline_starts_with_the_job_and_can_be_extended() -> Test {
    Stage::run(async |stage| {
        let queue = stage.client.queue("jobs").dead_letter_to("dead").ack_timeout(SECOND * 10);
        let (jobs, dead) = (queue.declare().await?, stage.client.queue("dead").existing().await?);
        jobs.publish_all(["extended", "buffered", "overdue"]).await?;
        let mut consumer = jobs.consumer().start().await?;

        let job = next(&mut consumer).await?;
        job.extend(SECOND * 20).await?;
        stage.clock.sleep(SECOND * 19).await;
        job.ack().await?;
        for seconds in [9, 11] {
            let job = next(&mut consumer).await?;
            stage.clock.sleep(SECOND * seconds).await;
            job.ack().await?;
        }
        assert_eq!(drain(&dead).await?, ["overdue"]);
        assert!(consumer.next().now_or_never().is_none());
        Ok(())
    })
}

#[test]
fn a_consumer_timeout_requeues() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").consumer_timeout(SECOND).declare().await?;
        jobs.publish("job").await?;
        let mut hung = jobs.consumer().start().await?;
        let _held = next(&mut hung).await?;
        assert!(next(&mut jobs.consumer().start().await?).await?.is_redelivered());
        assert_eq!(stage.millis(), 1000);
        Ok(())
    })
}

#[test]
fn what_a_consumer_never_started_is_not_an_attempt() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").delivery_limit(0).declare().await?;
        jobs.publish_all(["1", "2"]).await?;
        drop(jobs.consumer().start().await?);
        let closing = stage.broker.connect().await?;
        let _consumer = closing.queue("jobs").existing().await?.consumer().start().await?;
        closing.close().await?;
        stage.tap.deafen(true);
        assert!(jobs.get().now_or_never().is_none());
        stage.tap.deafen(false);
        stage.settle().await;
        assert_eq!(drain(&jobs).await?, ["1", "2"]);
        Ok(())
    })
}

#[test]
fn keys_take_turns_one_job_at_a_time() -> Test {
    Stage::run(async |stage| {
        let jobs =
            stage.client.queue("jobs").keyed_by("tenant").key_concurrency(1).declare().await?;
        for (key, body) in [("big", "big 1"), ("big", "big 2"), ("small", "small 1")] {
            jobs.publish(body).key(key).await?;
        }
        let mut consumer = jobs.consumer().start().await?;
        let (first, second) = (next(&mut consumer).await?, next(&mut consumer).await?);
        assert_eq!((text(&first), text(&second)), ("big 1", "small 1"));
        stage.settle().await;
        assert!(consumer.next().now_or_never().is_none());
        first.ack().await?;
        assert_eq!(text(&*next(&mut consumer).await?), "big 2");
        Ok(())
    })
}

#[test]
fn reconnects_back_off_and_start_afresh_after_a_success() -> Test {
    Stage::run(async |stage| {
        stage.tap.refuse(true);
        stage.tap.cut();
        let times: Vec<_> =
            stage.client.watch().skip(1).take(9).map(|_| stage.millis()).collect().await;
        let longest = [100, 200, 400, 800, 1600, 3200, 5000, 5000];
        for (pair, longest) in times.windows(2).zip(longest) {
            assert!(
                (longest * 3 / 4 - 1..=longest + 1).contains(&(pair[1] - pair[0])),
                "{times:?}"
            );
        }
        stage.tap.refuse(false);
        stage.client.queue("jobs").declare().await?;

        let (cut_at, changes) = (stage.clock.elapsed(), stage.client.watch());
        stage.tap.cut();
        assert!(matches!(changes.skip(2).next().await, Some(Status::Connected)));
        assert_eq!(stage.clock.elapsed() - cut_at, SECOND / 10);
        Ok(())
    })
}

#[test]
fn closing_ends_the_wait_for_a_connection() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        stage.tap.cut();
        stage.settle().await;
        let (published, closed) = futures::join!(jobs.publish("job"), stage.client.close());
        assert!(matches!((published, closed), (Err(Error::Closed), Ok(()))));
        assert_eq!(stage.millis(), 0);
        Ok(())
    })
}
