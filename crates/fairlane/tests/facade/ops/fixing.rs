//! Releasing, pausing and purging.

use fairlane::{
    Delivery,
    broker::{
        Exit, Removal,
        ops::{Cause, OpsError},
    },
};

use super::{MINUTE, Test, arrived, fetch, numbers, ready, run, texts, worker};

#[test]
fn release_takes_back_one_workers_jobs_at_no_cost_and_its_late_acks_are_harmless() -> Test {
    run(async |broker, client| {
        let jobs = client.queue("jobs").delivery_limit(0).dead_letter_to("dead").declare().await?;
        jobs.publish_all(numbers(5)).await?;
        let mut stuck = worker(broker, "stuck", 2).await?;
        let held = arrived(broker, &mut stuck).await?;
        let _other = worker(broker, "other", 1).await?;

        let id = broker.handle().consumers("jobs", 1)?[0].id;
        assert_eq!(broker.handle().release("jobs", id).await?, 2);
        let seen = broker.queue("jobs").await;
        assert_eq!(texts(&seen.ready), ["0", "1", "3", "4"]);
        assert_eq!(texts(&seen.unacked), ["2"]);

        Delivery::ack_all(held).await?;
        let again = arrived(broker, &mut stuck).await?;
        let again: Vec<_> = again.iter().map(|it| (it.body(), it.is_redelivered())).collect();
        assert_eq!(again, [(&b"0"[..], true), (&b"1"[..], true)]);
        let unknown = broker.handle().release("jobs", 999).await;
        assert_eq!(unknown, Err(OpsError::NoConsumer { queue: "jobs".into(), id: 999 }));
        Ok(())
    })
}

#[test]
fn a_paused_queue_takes_messages_and_gives_none_until_it_is_resumed() -> Test {
    run(async |broker, client| {
        let (jobs, handle) = (client.queue("jobs").declare().await?, broker.handle());
        let mut consumer = worker(broker, "worker", 10).await?;
        assert_eq!([handle.pause("jobs")?, handle.pause("jobs")?], [true, false]);
        jobs.publish_all(numbers(3)).await?;
        assert!(jobs.get().await?.is_none() && arrived(broker, &mut consumer).await?.is_empty());
        assert_eq!(handle.why("jobs")?[0].cause, Cause::Paused);

        assert_eq!([handle.resume("jobs")?, handle.resume("jobs")?], [true, false]);
        assert_eq!(arrived(broker, &mut consumer).await?.len(), 3);
        Ok(())
    })
}

#[test]
fn purge_deletes_in_slices_and_for_good_all_but_what_workers_hold() -> Test {
    run(async |broker, client| {
        let jobs = client.queue("jobs").dead_letter_to("dead").declare().await?;
        jobs.publish_all(numbers(5000)).await?;
        jobs.publish("later").delay(MINUTE).await?;
        let _held = fetch(&jobs).await?;

        let mut steps = Vec::new();
        assert_eq!(broker.handle().purge("jobs", |so_far| steps.push(so_far)).await?, 5000);
        assert!(steps.len() > 1 && steps.is_sorted() && steps.ends_with(&[5000]), "{steps:?}");
        assert_eq!(broker.handle().counts()?.exited(Exit::Removed(Removal::Purged)), 5000);

        broker.crash();
        broker.restart().await;
        broker.advance(2 * MINUTE).await;
        assert_eq!(ready(broker, "jobs").await, ["0"]);
        assert!(ready(broker, "dead").await.is_empty());
        Ok(())
    })
}
