//! Each cause, set up with real clients, gets its verdict.

use fairlane::{
    Backoff,
    broker::{
        Limits,
        ops::{Cause, Diagnosis, OpsError},
    },
    testing::TestBroker,
};
use futures::{FutureExt, TryFutureExt, TryStreamExt};

use super::{MINUTE, SECOND, Test, arrived, bury, fetch, numbers, run, run_on, worker};

async fn why(broker: &TestBroker, queue: &str) -> Test<Vec<Diagnosis>> {
    broker.run_until_idle().await;
    Ok(broker.handle().why(queue)?)
}

/// Checks that `cause` is the first thing said of `jobs`, in words that include all of `facts`.
async fn check(broker: &TestBroker, cause: Cause, facts: &[&str]) -> Test<Diagnosis> {
    let verdict = why(broker, "jobs").await?.into_iter().next().ok_or("it looks healthy")?;
    assert_eq!(verdict.cause, cause, "{verdict}");
    for fact in facts {
        assert!(verdict.explanation.contains(fact), "expected {fact:?} in {verdict}");
    }
    Ok(verdict)
}

#[test]
fn a_healthy_queue_gets_none_when_empty_busy_or_behind() -> Test {
    run(async |broker, client| {
        let jobs = client.queue("jobs").declare().await?;
        assert_eq!(why(broker, "jobs").await?, []);
        assert_eq!(broker.handle().why("other"), Err(OpsError::NoQueue("other".into())));
        for name in ["first", "second"] {
            let (consumer, clock) = (worker(broker, name, 1).await?, broker.clock());
            broker.spawn(consumer.try_for_each(move |job| {
                clock.sleep(3 * SECOND).then(|()| job.ack()).map_ok(drop)
            }));
        }
        assert_eq!(why(broker, "jobs").await?, []);

        jobs.publish_all(numbers(20)).await?;
        broker.advance(3 * SECOND).await;
        for _ in 0..30 {
            assert_eq!(why(broker, "jobs").await?, [], "after {:?}", broker.elapsed());
            broker.advance(SECOND).await;
        }
        assert_eq!(broker.queue("jobs").await.counts.delivered, 20);
        Ok(())
    })
}

#[test]
fn no_consumer() -> Test {
    run(async |broker, client| {
        client.queue("jobs").declare().await?.publish_all(numbers(3)).await?;
        check(broker, Cause::NoConsumer, &["3 messages are waiting"]).await?;
        assert_eq!(broker.handle().queue("jobs")?.cause, Some(Cause::NoConsumer));
        Ok(())
    })
}

#[test]
fn every_consumer_at_its_prefetch_says_who_holds_what_and_for_how_long() -> Test {
    run(async |broker, client| {
        client.queue("jobs").declare().await?.publish_all(numbers(9)).await?;
        let _first = worker(broker, "first", 3).await?;
        broker.advance(MINUTE).await;
        let _second = worker(broker, "second", 1).await?;
        broker.advance(5 * SECOND).await;
        let holdings = ["holds 3 of 3, the oldest for 1m 5s", "has held 1 of 1 for 5s"];
        check(broker, Cause::PrefetchFull, &holdings).await?;
        let verdict = check(broker, Cause::PrefetchFull, &["5 mess", "first", "second"]).await?;
        assert_eq!(verdict.consumer, Some(broker.handle().consumers("jobs", 1)?[0].id));
        Ok(())
    })
}

#[test]
fn a_channel_at_its_global_limit_through_another_queue() -> Test {
    run(async |broker, client| {
        let channel = client.channel().global_prefetch(2).open().await?;
        let mut consumers = Vec::new();
        for name in ["other", "jobs"] {
            let queue = client.queue(name).declare().await?;
            queue.publish_all(numbers(2)).await?;
            consumers.push(queue.consumer().on(&channel).start().await?);
        }
        check(broker, Cause::ChannelFull, &["hold 2 of 2 across all their queues"]).await.map(drop)
    })
}

#[test]
fn one_worker_hoarding_while_another_idles() -> Test {
    run(async |broker, client| {
        client.queue("jobs").declare().await?.publish_all(numbers(9)).await?;
        let _workers = (worker(broker, "greedy", 100).await?, worker(broker, "idle", 1).await?);
        broker.advance(5 * SECOND).await;
        let facts = ["1 other consumer is idle", "greedy", "holds 9 of 100"];
        check(broker, Cause::Hoarding, &facts).await.map(drop)
    })
}

#[test]
fn a_message_that_is_redelivered_over_and_over_until_it_is_done() -> Test {
    run(async |broker, client| {
        let jobs = client.queue("jobs").declare().await?;
        jobs.publish("poison\x1b[2J").await?;
        for _ in 0..4 {
            fetch(&jobs).await?.retry().await?;
        }
        check(broker, Cause::Redelivered, &[r#""poison\u{1b}[2J""#, "failed 4 times"]).await?;
        fetch(&jobs).await?.ack().await?;
        assert_eq!(why(broker, "jobs").await?, []);
        Ok(())
    })
}

#[test]
fn a_key_that_is_blocked_by_a_worker_and_then_by_a_retry() -> Test {
    run(async |broker, client| {
        let jobs = client.queue("jobs").keyed_by("tenant").key_concurrency(1);
        let jobs = jobs.backoff(Backoff::linear(MINUTE, MINUTE)).declare().await?;
        for body in numbers(3) {
            jobs.publish(body).key("acme").await?;
        }
        let mut consumer = worker(broker, "slow", 10).await?;
        let held = arrived(broker, &mut consumer).await?.remove(0);
        broker.advance(5 * SECOND).await;
        let facts = ["\"acme\"", "2 messages are waiting", "slow", "has held for 5s"];
        check(broker, Cause::BlockedKey, &facts).await?;

        held.retry().await?;
        check(broker, Cause::BlockedKey, &["failed and is retried in 1m 0s"]).await.map(drop)
    })
}

#[test]
fn messages_that_are_only_delayed() -> Test {
    run(async |broker, client| {
        client.queue("jobs").declare().await?.publish("later").delay(MINUTE).await?;
        broker.advance(20 * SECOND).await;
        check(broker, Cause::OnlyDelayed, &["1 message is delayed", "due in 40s"]).await.map(drop)
    })
}

/// Publishes to a queue other than `jobs` until the broker has had enough.
async fn flood(broker: &TestBroker, is_transient: bool) -> Test {
    let client = broker.connect().await?;
    client.queue("jobs").declare().await?;
    let other = client.queue("other").declare().await?;
    while broker.handle().shortage().is_none() {
        let publish = other.publish([0; 16 << 10]);
        if is_transient { publish.transient() } else { publish }.unconfirmed().await?;
        broker.run_until_idle().await;
    }
    Ok(())
}

#[test]
fn publishers_blocked_by_memory_until_a_purge() -> Test {
    let mut limits = Limits::default();
    limits.memory_budget = 1 << 20;
    run_on(&TestBroker::with(move |builder| builder.limits(limits)), async |broker, _| {
        flood(broker, true).await?;
        check(broker, Cause::LowMemory, &["budget of 1.0 MiB"]).await?;
        broker.handle().purge("other", drop).await?;
        assert_eq!(why(broker, "jobs").await?, []);
        Ok(())
    })
}

#[test]
fn publishers_blocked_by_disk() -> Test {
    run(async |broker, _| {
        broker.disk().set_capacity(Some(broker.disk().used() + (1 << 20)));
        flood(broker, false).await?;
        check(broker, Cause::LowDisk, &["low on disk"]).await.map(drop)
    })
}

#[test]
fn a_worker_that_is_stuck_on_the_last_job_and_then_overdue() -> Test {
    run(async |broker, client| {
        let jobs = client.queue("jobs").consumer_timeout(5 * MINUTE).declare().await?;
        jobs.publish("last").await?;
        let mut consumer = worker(broker, "hung", 1).await?;
        let _held = arrived(broker, &mut consumer).await?;
        assert_eq!(why(broker, "jobs").await?, []);
        broker.advance(2 * MINUTE).await;
        check(broker, Cause::LongHeld, &["nothing for 2m 0s", "hung"]).await?;
        broker.advance(4 * MINUTE).await;
        check(broker, Cause::Overdue, &["hung"]).await.map(drop)
    })
}

#[test]
fn kept_dead_letters_are_no_trouble() -> Test {
    run(async |broker, client| {
        bury(&client, "jobs", &["bad"]).await?;
        let cause = why(broker, "dead").await?[0].cause;
        assert_eq!((cause, cause.is_trouble()), (Cause::DeadLetters, false));
        Ok(())
    })
}
