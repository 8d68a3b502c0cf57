//! Unit tests of a worker, against a real broker, with no socket and no real time.

use std::time::Duration;

use fairlane::{Backoff, Result, testing::TestBroker};

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn an_hour_of_retries_ends_in_the_dead_letters() -> Result<()> {
    let broker = TestBroker::new();
    let mail = broker.connect().await?.queue("mail").declare().await?;
    let worker = mail.worker().max_attempts(9).backoff(Backoff::linear(2 * MINUTE, 11 * MINUTE));
    broker.spawn(worker.run(|_to: String| async { Err("the mail server is down") }));
    mail.publish_json("ops@example.com").await?;

    broker.advance(62 * MINUTE).await;
    assert_eq!(broker.queue("mail").await.delayed.len(), 1);
    broker.advance(MINUTE).await;
    assert_eq!(broker.queue("mail").await.dead.len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_job_outlives_a_crash_of_the_broker() -> Result<()> {
    let broker = TestBroker::new();
    let (mail, clock) = (broker.connect().await?.queue("mail").declare().await?, broker.clock());
    broker.spawn(mail.worker().run(move |_to: String| {
        let sending = clock.sleep(MINUTE);
        async {
            sending.await;
            Result::<()>::Ok(())
        }
    }));
    mail.publish_json("ops@example.com").await?;
    assert_eq!(broker.queue("mail").await.unacked.len(), 1);

    broker.crash();
    broker.restart().await;
    broker.advance(MINUTE).await;
    assert_eq!(broker.queue("mail").await.unacked.len(), 1, "the first ack came too late");
    broker.advance(MINUTE).await;
    assert_eq!(broker.queue("mail").await.counts.exited(fairlane::broker::Exit::Acked), 1);
    Ok(())
}
