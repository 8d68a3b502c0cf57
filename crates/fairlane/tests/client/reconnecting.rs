//! Losing the connection, and getting it back.

use fairlane::{Error, Routing, Settled, Status};
use fairlane_core::{access::Credentials, protocol::ReplyCode};
use futures::{StreamExt, TryStreamExt};

use crate::{
    place::{Place, Test, drain, next, text, until_ready},
    tap::Tap,
};

async fn a_stream_continues_and_older_deliveries_are_stale(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    jobs.publish_all(["1", "2"]).await?;
    let mut consumer = jobs.consumer().start().await?;
    let before = next(&mut consumer).await?;
    until_ready(&jobs, 0).await?;
    place.reconnect(&client).await?;

    let after = [next(&mut consumer).await?, next(&mut consumer).await?];
    assert_eq!(
        after.each_ref().map(|job| (text(job), job.is_redelivered())),
        [("1", true), ("2", true)]
    );
    assert!(before.is_stale() && !after[0].is_stale());
    assert_eq!(before.ack().await?, Settled::Stale);
    for job in after {
        assert_eq!(job.ack().await?, Settled::Sent);
    }
    jobs.publish("3").await?;
    assert_eq!(text(&*next(&mut consumer).await?), "3");
    Ok(())
}

async fn a_publish_that_is_cut_off_has_an_unknown_outcome(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    place.tap.deafen(true);
    let confirmation = jobs.publish("job").pipelined().await?;
    place.tap.cut();
    assert!(matches!(confirmation.await, Err(Error::OutcomeUnknown(_))));
    Ok(())
}

async fn requests_wait_for_the_connection(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    let mut changes = client.watch().skip(1);
    place.tap.refuse(true);
    place.tap.cut();
    assert!(matches!(changes.next().await, Some(Status::Reconnecting(Error::Disconnected(_)))));
    let restore = async {
        assert!(matches!(changes.next().await, Some(Status::Reconnecting(Error::Connect(_)))));
        place.tap.refuse(false);
    };
    let (published, declared, ()) =
        futures::join!(jobs.publish("patient"), client.queue(place.name("q")).declare(), restore);
    published.and(declared)?;
    assert!(matches!(client.status(), Status::Connected));
    assert_eq!(drain(&jobs).await?, ["patient"]);
    Ok(())
}

async fn what_was_declared_is_restored_and_what_was_removed_is_not(place: Place) -> Test {
    let (client, deleted) = place.queue().await?;
    let exchange = client.exchange(place.name("x")).routing(Routing::Topic).declare().await?;
    let temporary = client.temporary_queue().declare().await?;
    let named = client.queue(place.name("named")).exclusive().declare().await?;
    for (queue, key) in
        [(&temporary, "kept"), (&temporary, "undone"), (&named, "kept"), (&deleted, "#")]
    {
        queue.bind(&exchange, key).await?;
    }
    temporary.unbind(&exchange, "undone").await?;
    deleted.delete().await?;
    let (first_name, mut consumer) = (temporary.name(), temporary.consumer().start().await?);
    place.other_client().await?.exchange(exchange.name()).existing().await?.delete().await?;
    place.reconnect(&client).await?;

    assert_ne!(temporary.name(), first_name);
    assert!(matches!(exchange.publish("undone", "").await, Err(Error::Unroutable(_))));
    exchange.publish("kept", "routed").await?;
    temporary.publish("direct").await?;
    let received = [next(&mut consumer).await?, next(&mut consumer).await?];
    assert_eq!(received.each_ref().map(|job| text(job)), ["routed", "direct"]);
    assert_eq!(drain(&named).await?, ["routed"]);
    assert!(deleted.counts().await.is_err());
    Ok(())
}

async fn a_client_fails_over_to_its_next_endpoint(place: Place) -> Test {
    let (down, spare) = (Tap::default(), Tap::default());
    down.refuse(true);
    let endpoints = [&down, &place.tap, &spare].map(|tap| place.endpoint(tap));
    let client = place.connect(endpoints, Place::options()).await?;
    let jobs = client.queue(place.name("jobs")).declare().await?;
    place.reconnect(&client).await?;
    jobs.publish("job").await?;
    assert_eq!((down.attempts(), place.tap.attempts(), spare.publishes()), (1, 1, 1));
    Ok(())
}

async fn a_first_connect_fails_at_once(place: Place) -> Test {
    let wrong = place.endpoint(&place.tap).credentials(Credentials::new("nobody", "hunter2"));
    let refused = place
        .connect([wrong.clone(), wrong.clone()], Place::options())
        .await
        .expect_err("it is refused");
    assert_eq!((refused.code(), place.tap.attempts()), (Some(ReplyCode::ACCESS_REFUSED), 1));
    assert!(!format!("{wrong:?} {refused:?}").contains("hunter2"));

    let nowhere = place.endpoint(&place.tap).virtual_host("nowhere");
    let refused = place.connect([nowhere], Place::options()).await.expect_err("it is refused");
    assert_eq!(refused.code(), Some(ReplyCode::NOT_ALLOWED));

    place.tap.refuse(true);
    assert!(matches!(place.client().await, Err(Error::Connect(_))));
    Ok(())
}

async fn without_reconnects_everything_ends_with_the_reason(place: Place) -> Test {
    let client =
        place.connect([place.endpoint(&place.tap)], Place::options().no_reconnect()).await?;
    let jobs = client.queue(place.name("jobs")).declare().await?;
    let mut consumer = jobs.consumer().start().await?;
    place.tap.deafen(true);
    let (counts, ()) = futures::join!(jobs.counts(), async { place.tap.cut() });

    let errors = [
        counts.err(),
        consumer.try_next().await.err(),
        jobs.publish("").await.err(),
        client.close().await.err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Disconnected(_)))), "{errors:?}");
    assert!(consumer.next().await.is_none());
    Ok(())
}

async fn the_connection_closes_with_its_last_handle(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    jobs.publish("job").await?;
    let job = next(&mut jobs.consumer().start().await?).await?;
    let (changes, elsewhere) = (client.watch(), place.elsewhere(&jobs).await?);
    drop((client, jobs));
    assert_eq!(job.ack().await?, Settled::Sent);
    let seen: Vec<_> = changes.collect().await;
    assert!(matches!(seen[..], [Status::Connected, Status::Closed(Error::Closed)]), "{seen:?}");
    assert!(elsewhere.get().await?.is_none());
    Ok(())
}

everywhere!(
    a_stream_continues_and_older_deliveries_are_stale,
    a_publish_that_is_cut_off_has_an_unknown_outcome,
    requests_wait_for_the_connection,
    what_was_declared_is_restored_and_what_was_removed_is_not,
    a_client_fails_over_to_its_next_endpoint,
    a_first_connect_fails_at_once,
    without_reconnects_everything_ends_with_the_reason,
    the_connection_closes_with_its_last_handle,
);
