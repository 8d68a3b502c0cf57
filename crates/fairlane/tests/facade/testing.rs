use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

use fairlane::{
    Backoff, Client, Error, Job, Queue, Result, Settled, broker::Limits, testing::TestBroker,
};
use futures::{FutureExt, StreamExt, TryStreamExt};

use crate::{assert_works, round_trip};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

async fn jobs(client: Result<Client>) -> Result<Queue> {
    client?.queue("jobs").declare().await
}

/// Runs a failing worker with `spawn`, and checks the times of its attempts over an hour.
async fn retries_on_time(
    broker: &TestBroker,
    spawn: impl FnOnce(futures::future::BoxFuture<'static, Result<()>>),
) -> Result<()> {
    let (jobs, clock) = (jobs(broker.connect().await).await?, broker.clock());
    let (tell, told) = mpsc::channel();
    let worker = jobs.worker().max_attempts(9).backoff(Backoff::linear(10 * MINUTE, 60 * MINUTE));
    spawn(Box::pin(worker.run_raw(move |_: Job| {
        tell.send(clock.elapsed()).expect("the test listens");
        async { Err("not yet") }
    })));
    jobs.publish("1.png").await?;
    broker.advance(60 * MINUTE).await;
    assert_eq!(told.try_iter().collect::<Vec<_>>(), [0, 10, 30, 60].map(|n| n * MINUTE));
    Ok(())
}

#[test]
fn retries_are_on_time_with_no_executor() -> Result<()> {
    let broker = TestBroker::new();
    broker.block_on(retries_on_time(&broker, |worker| drop(broker.spawn(worker))))
}

#[tokio::test]
async fn retries_are_on_time_in_a_tokio_task() -> Result<()> {
    retries_on_time(&TestBroker::new(), |worker| drop(tokio::spawn(worker))).await
}

#[tokio::test(start_paused = true)]
async fn retries_are_on_time_in_a_tokio_task_with_paused_time() -> Result<()> {
    let (broker, start) = (TestBroker::new(), tokio::time::Instant::now());
    let test = retries_on_time(&broker, |worker| drop(tokio::spawn(worker)));
    tokio::time::timeout(SECOND, test).await.expect("tokio's clock has no reason to move")?;
    assert_eq!(start.elapsed(), Duration::ZERO);
    Ok(())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn retries_are_on_time_under_multi_threaded_tokio() -> Result<()> {
    let broker = TestBroker::new();
    retries_on_time(&broker, |worker| drop(broker.spawn(worker))).await
}

#[tokio::test(start_paused = true)]
async fn a_handler_may_sleep_on_either_clock() -> Result<()> {
    let broker = TestBroker::new();
    let (jobs, clock) = (jobs(broker.connect().await).await?, broker.clock());
    jobs.publish("later").delay(MINUTE).await?;
    let mut consumer = jobs.consumer().start().await?;
    let task = tokio::spawn(async move {
        let delivery = consumer.try_next().await?.expect("the consumer is open");
        tokio::time::sleep(SECOND).await;
        clock.sleep(MINUTE).await;
        delivery.ack().await
    });
    assert_eq!(broker.run(task).await.unwrap()?, Settled::Sent);
    assert_eq!(broker.elapsed(), 2 * MINUTE);
    Ok(())
}

#[tokio::test]
async fn a_cut_link_has_its_jobs_redelivered_without_the_clock_moving() -> Result<()> {
    let broker = TestBroker::new();
    let link = broker.link();
    let jobs = jobs(link.connect().await).await?;
    let mut consumer = jobs.consumer().start().await?;
    jobs.publish("1.png").await?;
    let first = consumer.try_next().await?.unwrap();

    link.cut();
    assert!(consumer.try_next().await?.unwrap().is_redelivered());
    assert_eq!((first.ack().await?, broker.elapsed()), (Settled::Stale, Duration::ZERO));
    Ok(())
}

#[tokio::test]
async fn a_stall_holds_through_a_cut_and_spares_other_links() -> Result<()> {
    let broker = TestBroker::new();
    let link = broker.link();
    let mut stalled = jobs(link.connect().await).await?.consumer().start().await?;
    link.stall();
    jobs(broker.connect().await).await?.publish("1.png").await?;
    link.cut();
    broker.advance(5 * MINUTE).await;
    assert!(stalled.next().now_or_never().is_none());

    link.resume();
    assert_eq!(broker.run(stalled.try_next()).await?.unwrap().body(), b"1.png");
    Ok(())
}

#[test]
fn a_delay_applies_each_way() -> Result<()> {
    let broker = TestBroker::new();
    broker.block_on(async {
        let link = broker.link();
        let jobs = jobs(link.connect().await).await?;
        jobs.publish("opens the channel").await?;
        link.delay(SECOND);
        jobs.publish("1.png").await?;
        assert_eq!(broker.elapsed(), 2 * SECOND);
        Ok(())
    })
}

#[tokio::test]
async fn a_crash_keeps_what_was_confirmed_and_persistent() -> Result<()> {
    let broker = TestBroker::new();
    let jobs = jobs(broker.connect().await).await?;
    jobs.publish("lost").transient().await?;
    jobs.publish("kept").await?;

    broker.crash();
    assert!(matches!(broker.connect().await, Err(Error::Connect(_))));
    broker.advance(60 * MINUTE).await;
    broker.restart().await;

    let kept = jobs.get().await?.unwrap();
    assert_eq!((kept.body(), kept.is_redelivered()), (&b"kept"[..], true));
    assert!(jobs.get().await?.is_none());
    Ok(())
}

#[tokio::test]
async fn a_clean_restart_keeps_the_settings_and_the_rest_of_a_delay() -> Result<()> {
    let mut limits = Limits::default();
    limits.message_size = 8;
    let broker = TestBroker::with(move |builder| builder.limits(limits));
    let jobs = jobs(broker.connect().await).await?;
    let mut consumer = jobs.consumer().start().await?;
    jobs.publish("later").delay(10 * MINUTE).await?;
    broker.advance(MINUTE).await;
    broker.restart().await;

    let delivery = broker.run(consumer.try_next()).await?.unwrap();
    assert_eq!((delivery.is_redelivered(), broker.elapsed()), (false, 10 * MINUTE));
    assert!(jobs.publish("over eight bytes").await.is_err());
    Ok(())
}

#[test]
#[should_panic = "would wait forever"]
fn a_test_that_is_stuck_says_so() {
    let broker = TestBroker::new();
    broker.block_on(async {
        let jobs = jobs(broker.connect().await).await.unwrap();
        jobs.consumer().start().await.unwrap().next().await;
    });
}

#[test]
fn dropping_it_frees_the_broker_and_ends_its_clients() {
    let witness = Arc::new(());
    let held = witness.clone();
    let broker = TestBroker::with(move |builder| {
        let held = held.clone();
        builder.default_policy(move || (&held, fairlane::policy::fair()).1)
    });
    let client = broker.block_on(broker.connect()).unwrap();
    broker.block_on(round_trip(&client)).unwrap();
    drop(broker);
    assert_eq!(Arc::strong_count(&witness), 1);
    assert!(round_trip(&client).now_or_never().unwrap().is_err());
}

#[test]
fn a_port_serves_while_the_test_blocks_and_after_a_restart() {
    let broker = TestBroker::new();
    let url = broker.open_port().unwrap();
    let outside = || futures::executor::block_on(fairlane::connect(&url).then(assert_works));
    outside();
    broker.crash();
    broker.block_on(broker.restart());
    outside();
    broker.block_on(fairlane::connect(&url).then(assert_works));
    assert_eq!(broker.elapsed(), Duration::ZERO);
}

#[tokio::test]
async fn a_queue_shows_its_messages_by_state_and_is_not_changed() -> Result<()> {
    let broker = TestBroker::new();
    let client = broker.connect().await?;
    let jobs = client.queue("jobs").dead_letter_to("dead").declare().await?;
    let others = client.queue("others").dead_letter_to("dead").declare().await?;
    jobs.publish("delayed").delay(MINUTE).await?;
    jobs.publish_all(["dead", "unacked"]).await?;
    jobs.publish_all((0..1100).map(|number| number.to_string())).await?;
    others.publish("another's").await?;
    others.get().await?.unwrap().reject().await?;
    jobs.get().await?.unwrap().reject().await?;
    let _held = jobs.get().await?;

    let seen = broker.queue("jobs").await;
    let text = |messages: &[fairlane::Message]| -> Vec<String> {
        messages.iter().map(|message| String::from_utf8_lossy(message.body()).into()).collect()
    };
    assert_eq!(text(&seen.ready), Vec::from_iter((0..1100).map(|number| number.to_string())));
    assert_eq!(text(&seen.unacked), ["unacked"]);
    assert_eq!(text(&seen.delayed), ["delayed"]);
    assert_eq!(text(&seen.dead), ["dead"]);
    assert!(!jobs.get().await?.unwrap().is_redelivered());
    Ok(())
}
