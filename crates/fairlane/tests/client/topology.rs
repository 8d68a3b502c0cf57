//! Queues, exchanges and bindings.

use std::time::Duration;

use fairlane::{Backoff, Dispatch, Error, Pattern, QueueBuilder, Routing};
use fairlane_core::{Table, protocol::ReplyCode};

use crate::place::{Place, Test, drain, next, take, text};

const MINUTE: Duration = Duration::from_secs(60);

async fn a_refused_declare_fails_alone(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    let (different, missing, fine) = futures::join!(
        client.queue(jobs.name()).max_length(1).declare(),
        client.queue(place.name("missing")).existing(),
        client.queue(place.name("fine")).declare(),
    );
    assert_eq!(different.expect_err("it differs").code(), Some(ReplyCode::PRECONDITION_FAILED));
    assert_eq!(missing.expect_err("it is missing").code(), Some(ReplyCode::NOT_FOUND));
    Ok(fine?.publish("job").await?)
}

async fn mistakes_are_caught_before_they_are_sent(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    assert!(matches!(client.queue("").declare().await, Err(Error::Invalid(_))));
    assert!(matches!(client.queue("q".repeat(256)).declare().await, Err(Error::Encoding(_))));
    let long_key = client.queue(place.name("q")).argument(&"k".repeat(256), 1).declare().await;
    assert!(matches!(long_key, Err(Error::Encoding(_))));
    let with_options = client.queue(jobs.name()).max_length(1).existing().await;
    assert!(matches!(with_options, Err(Error::Invalid(_))));
    assert!(matches!(jobs.publish("").key("acme").await, Err(Error::Invalid(_))));
    jobs.publish("job").await?;
    assert!(matches!(client.reply(&*take(&jobs).await?, "").await, Err(Error::Invalid(_))));
    Ok(())
}

async fn no_option_is_silently_ignored(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    let options: [fn(QueueBuilder) -> QueueBuilder; 5] = [
        |queue| queue.ack_timeout(MINUTE),
        |queue| queue.backoff(Backoff::exponential(MINUTE, MINUTE)),
        |queue| queue.dispatch(Dispatch::Adaptive),
        |queue| queue.keyed_by("tenant").key_concurrency(1),
        |queue| queue.delivery_limit(3),
    ];
    let mut outcomes = Vec::new();
    for (n, option) in options.into_iter().enumerate() {
        outcomes.push(option(client.queue(place.name(&n.to_string()))).declare().await.map(drop));
    }
    jobs.publish("job").await?;
    outcomes.push(jobs.publish("later").delay(MINUTE).await);
    let job = take(&jobs).await?;
    outcomes.push(job.extend(MINUTE).await);
    outcomes.push(job.retry_after(MINUTE * 60).await.map(drop));
    for outcome in outcomes {
        let unsupported = matches!(outcome, Err(Error::Unsupported(_)));
        assert!(if place.extensions { outcome.is_ok() } else { unsupported }, "{outcome:?}");
    }
    Ok(())
}

async fn purge_and_delete_count_what_they_discard(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    jobs.publish_all(["1", "2"]).await?;
    assert_eq!(jobs.purge().await?, 2);
    assert!(jobs.get().await?.is_none());
    jobs.publish("3").await?;
    assert_eq!(
        jobs.delete_if_empty().await.expect_err("it is not empty").code(),
        Some(ReplyCode::PRECONDITION_FAILED)
    );
    assert_eq!(jobs.delete_if_unused().await?, 1);
    assert!(client.queue(jobs.name()).existing().await.is_err());
    assert!(matches!(jobs.publish("4").await, Err(Error::Unroutable(_))));
    Ok(())
}

async fn priorities_and_limits_take_effect(place: Place) -> Test {
    let client = place.client().await?;
    let ranked = client.queue(place.name("ranked")).priorities(5).declare().await?;
    ranked.publish("low").await?;
    ranked.publish("high").priority(5).await?;
    assert_eq!(drain(&ranked).await?, ["high", "low"]);

    let small = client.queue(place.name("small")).max_bytes(4).declare().await?;
    small.publish_all(["aa", "bb", "cc"]).await?;
    assert_eq!(drain(&small).await?, ["bb", "cc"]);
    Ok(())
}

async fn expired_messages_go_to_a_dead_letter_queue_that_may_exist(place: Place) -> Test {
    let client = place.client().await?;
    let dead = client.queue(place.name("dead")).max_length(9).declare().await?;
    let queue = client.queue(place.name("jobs")).dead_letter_to(dead.name());
    let jobs = queue.message_ttl(MINUTE).declare().await?;
    jobs.publish("hasty").ttl(Duration::from_micros(1)).await?;
    assert_eq!(take(&dead).await?.header("x-first-death-reason"), Some("expired".into()));
    Ok(())
}

async fn a_replicated_queue_dead_letters_at_its_limit(place: Place) -> Test {
    let client = place.client().await?;
    let jobs = client.queue(place.name("jobs")).replicated().delivery_limit(1).declare().await?;
    jobs.publish("job").await?;
    let mut consumer = jobs.consumer().start().await?;
    for failed in [0, 1] {
        let job = next(&mut consumer).await?;
        assert_eq!(job.failed_attempts(), failed);
        job.retry().await?;
    }
    let dead = take(&client.queue(place.name("jobs.dead")).existing().await?).await?;
    assert_eq!((text(&dead), dead.failed_attempts()), ("job", 0));
    Ok(())
}

async fn exchanges_route_by_their_bindings(place: Place) -> Test {
    let (client, errors) = place.queue().await?;
    let rest = client.queue(place.name("rest")).declare().await?;
    let spare = client.exchange(place.name("spare")).routing(Routing::Fanout).declare().await?;
    let logs = client.exchange(place.name("logs")).routing(Routing::Topic).alternate(&spare);
    let logs = logs.declare().await?;
    let inner = client.exchange(place.name("inner")).routing(Routing::Headers).internal();
    let inner = inner.declare().await?;
    let tagged = Pattern::any_header(Table::new().with("x-page", true).with("urgent", true));
    rest.bind(&spare, "").await?;
    inner.bind(&logs, "*.error").await?;
    errors.bind(&inner, tagged.clone()).await?;

    logs.publish("db.error", "1").header("x-page", true).await?;
    logs.publish("db.info", "2").await?;
    inner.unbind(&logs, "*.error").await?;
    logs.publish("db.error", "3").header("x-page", true).await?;
    assert_eq!(drain(&errors).await?, ["1"]);
    assert_eq!(drain(&rest).await?, ["2", "3"]);

    assert!(inner.delete_if_unused().await.is_err());
    errors.unbind(&inner, tagged).await?;
    inner.delete_if_unused().await?;
    assert!(client.exchange(inner.name()).existing().await.is_err());
    Ok(())
}

async fn dead_letters_can_go_through_an_exchange(place: Place) -> Test {
    let (client, dead) = place.queue().await?;
    let exchange = client.exchange("amq.direct").existing().await?;
    dead.bind(&exchange, place.name("key")).await?;
    let queue = client.queue(place.name("source")).single_active_consumer();
    let jobs = queue.dead_letter_through(&exchange, Some(&place.name("key"))).declare().await?;
    jobs.publish("job").await?;
    take(&jobs).await?.reject().await?;
    assert_eq!(text(&*take(&dead).await?), "job");
    Ok(())
}

everywhere!(
    a_refused_declare_fails_alone,
    mistakes_are_caught_before_they_are_sent,
    no_option_is_silently_ignored,
    purge_and_delete_count_what_they_discard,
    priorities_and_limits_take_effect,
    expired_messages_go_to_a_dead_letter_queue_that_may_exist,
    a_replicated_queue_dead_letters_at_its_limit,
    exchanges_route_by_their_bindings,
    dead_letters_can_go_through_an_exchange,
);
