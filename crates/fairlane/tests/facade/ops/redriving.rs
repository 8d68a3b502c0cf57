//! Dead letters go back where they came from, or stay where they are.

use std::time::Duration;

use fairlane::{
    Name,
    broker::{
        Death, Exit,
        ops::{Redrive, Redriven, State},
    },
    testing::TestBroker,
};

use super::{SECOND, Test, bury, fetch, numbers, quietly, ready, run, run_on};

async fn redrive(broker: &TestBroker, which: Redrive) -> Test<Redriven> {
    broker.run_until_idle().await;
    Ok(broker.handle().redrive("dead", &which, quietly).await?)
}

#[test]
fn all_go_to_the_backs_of_their_own_queues_as_they_were_published() -> Test {
    run(async |broker, client| {
        let jobs = bury(&client, "jobs", &["a"]).await?;
        bury(&client, "mail", &["b", "c"]).await?;
        jobs.publish("d").header("tenant", "acme").ttl(60 * SECOND).await?;
        let published = broker.queue("jobs").await.ready.remove(0);
        fetch(&jobs).await?.reject_because("no such file").await?;
        jobs.publish("waiting").await?;

        assert_eq!(redrive(broker, Redrive::all()).await?.moved, 4);
        assert_eq!(ready(broker, "jobs").await, ["waiting", "a", "d"]);
        assert_eq!(ready(broker, "mail").await, ["b", "c"]);
        assert!(ready(broker, "dead").await.is_empty());
        let back = broker.queue("jobs").await.ready.remove(2);
        assert_eq!(back.properties(), published.properties());
        assert_eq!(back.routing_key(), published.routing_key());
        Ok(())
    })
}

#[test]
fn some_are_chosen_by_id_origin_reason_or_number() -> Test {
    run(async |broker, client| {
        let jobs = bury(&client, "jobs", &["a", "b", "c", "d"]).await?;
        bury(&client, "mail", &["e", "f"]).await?;
        jobs.publish("g").ttl(Duration::from_millis(1)).await?;
        broker.advance(SECOND).await;
        let third = broker.handle().peek("dead", State::Ready, 2..3).await?[0].status.id;
        for (which, left) in [
            (Redrive::all().limit(0), "abcdefg"),
            (Redrive::all().ids([third, u64::MAX]), "abdefg"),
            (Redrive::all().origin(Name::new("mail")?).limit(1), "abdfg"),
            (Redrive::all().reason(Death::Expired), "abdf"),
            (Redrive::all().limit(2), "df"),
        ] {
            redrive(broker, which).await?;
            assert_eq!(ready(broker, "dead").await.concat(), left);
        }
        assert_eq!(ready(broker, "mail").await, ["e"]);
        Ok(())
    })
}

#[test]
fn one_with_nowhere_to_go_stays_and_is_reported() -> Test {
    run(async |broker, client| {
        bury(&client, "gone", &["homeless"]).await?.delete().await?;
        let full = client.queue("full").max_length(1).dead_letter_to("dead").declare().await?;
        full.publish_all(["pushed out", "kept"]).await?;
        // Its headers name an origin, but the broker did not put it here.
        let history = broker.queue("dead").await.ready[1].header("x-death").ok_or("it died")?;
        let dead = client.queue("dead").existing().await?;
        dead.publish("copied").header("x-death", history).await?;

        let Redriven { moved, origin_gone, origin_full, no_origin, .. } =
            redrive(broker, Redrive::all()).await?;
        assert_eq!([moved, origin_gone, origin_full, no_origin], [0, 1, 1, 1]);
        assert_eq!(ready(broker, "dead").await, ["homeless", "pushed out", "copied"]);
        assert_eq!(ready(broker, "full").await, ["kept"]);
        Ok(())
    })
}

#[test]
fn one_that_dies_again_at_once_is_moved_only_once() -> Test {
    run(async |broker, client| {
        let jobs = client.queue("jobs").message_ttl(Duration::ZERO).dead_letter_to("dead");
        jobs.declare().await?.publish_all(numbers(1500)).await?;
        broker.advance(SECOND).await;
        assert_eq!(redrive(broker, Redrive::all()).await?.moved, 1500);
        broker.advance(SECOND).await;
        assert_eq!(ready(broker, "dead").await, numbers(1500));
        Ok(())
    })
}

#[test]
fn a_crash_between_writes_and_syncs_loses_and_doubles_nothing() -> Test {
    const LETTERS: usize = 1100;
    let mut was_cut_short = false;
    for operations in [0, 2, 3, 4, 5, u32::MAX] {
        run_on(&TestBroker::new(), async |broker, client| {
            bury(&client, "jobs", &numbers(LETTERS)).await?;
            broker.restart().await;
            broker.disk().halt_after(operations);
            let (handle, mut reported) = (broker.handle(), 0);
            let outcome = handle.redrive("dead", &Redrive::all(), |it| reported = it.moved).await;
            broker.crash();
            broker.restart().await;

            let (back, left) = (ready(broker, "jobs").await, ready(broker, "dead").await);
            assert!(back.len() >= reported, "what was reported as moved is not");
            was_cut_short |= !back.is_empty() && !left.is_empty();
            assert_eq!(outcome.is_ok(), reported == LETTERS, "{outcome:?}");
            assert!([back, left].concat() == numbers(LETTERS), "at operation {operations}");
            Ok(())
        })?;
    }
    assert!(was_cut_short, "no crash came in the middle");
    Ok(())
}

#[test]
fn what_a_worker_gives_up_on_is_a_dead_letter_on_a_queue_with_no_target() -> Test {
    run(async |broker, client| {
        let jobs = client.queue("jobs").declare().await?;
        jobs.publish_json("a").await?;
        let worker = jobs.worker().max_attempts(1).until(broker.clock().sleep(SECOND));
        // It fails only once it has been told to stop, so its consumer is cancelled by then.
        let fail = async |_: String| {
            broker.clock().sleep(2 * SECOND).await;
            Err("no such file")
        };
        worker.run(fail).await?;

        let (seen, handle) = (broker.queue("jobs").await, broker.handle());
        assert_eq!(seen.dead[0].json::<&str>()?, "a");
        assert_eq!(seen.counts.exited(Exit::DeadLettered(Death::Rejected)), 1);
        assert_eq!(handle.dead_letter_queues("jobs")?, ["jobs.dead"]);
        let death = handle.peek("jobs.dead", State::Ready, 0..1).await?[0].death();
        assert_eq!(death.and_then(|death| death.remark).as_deref(), Some("no such file"));
        assert_eq!(handle.redrive("jobs.dead", &Redrive::all(), quietly).await?.moved, 1);
        assert_eq!(broker.queue("jobs").await.ready.len(), 1);
        Ok(())
    })
}
