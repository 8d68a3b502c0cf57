//! Peeking tells all that a queue knows, and changes nothing.

use fairlane::{
    broker::{Limits, ops::State},
    testing::TestBroker,
};

use super::{MINUTE, SECOND, Test, arrived, fetch, numbers, run, run_on, worker};

#[test]
fn it_changes_nothing_in_memory_or_on_disk() -> Test {
    let mut limits = Limits::default();
    limits.memory_budget = 1 << 20;
    run_on(&TestBroker::with(move |builder| builder.limits(limits)), async |broker, client| {
        let bodies: Vec<_> = numbers(100).iter().map(|it| format!("{it:>8192}")).collect();
        client.queue("jobs").declare().await?.publish_all(&bodies).await?;
        broker.advance(MINUTE).await;
        let handle = broker.handle();
        assert!(handle.memory() < 50 * 8192, "most are paged out");
        let everything = || (handle.queue("jobs"), handle.memory(), broker.disk().files());
        let before = everything();

        let seen = handle.peek("jobs", State::Ready, 10..1000).await?;
        assert!(
            seen.iter().map(|it| it.message.body()).eq(bodies[10..].iter().map(String::as_bytes))
        );
        broker.run_until_idle().await;
        assert!(everything() == before);

        let mut consumer = worker(broker, "worker", 0).await?;
        let delivered = arrived(broker, &mut consumer).await?;
        assert!(delivered.iter().map(|it| it.body()).eq(bodies.iter().map(String::as_bytes)));
        assert!(!delivered.iter().any(|it| it.is_redelivered()));
        Ok(())
    })
}

#[test]
fn it_tells_who_holds_a_message_when_it_is_due_and_why_it_died() -> Test {
    run(async |broker, client| {
        let jobs = client.queue("jobs").dead_letter_to("dead").declare().await?;
        jobs.publish_all(["bad", "held"]).await?;
        jobs.publish("later").delay(MINUTE).await?;
        fetch(&jobs).await?.reject_because("no such file").await?;
        let _worker = worker(broker, "worker", 1).await?;
        broker.advance(10 * SECOND).await;

        let handle = broker.handle();
        let first = async |queue, state| handle.peek(queue, state, 0..1).await.unwrap().remove(0);
        let held = first("jobs", State::Unacked).await.status;
        assert_eq!(held.consumer, Some(handle.consumers("jobs", 1)?[0].id));
        assert_eq!(held.held_for.map(|it| it.0), Some(10 * SECOND));
        let delayed = first("jobs", State::Delayed).await.status;
        assert_eq!(delayed.due_in.map(|it| it.0), Some(50 * SECOND));
        let death = first("dead", State::Ready).await.death().ok_or("it is a dead letter")?;
        assert_eq!([death.queue, death.reason], ["jobs", "rejected"]);
        assert_eq!(death.remark.as_deref(), Some("no such file"));
        Ok(())
    })
}
