//! Consumers, and settling their deliveries.

use std::panic::AssertUnwindSafe;

use fairlane::{Delivery, Error, Settled};
use fairlane_core::protocol::{ReplyCode, Request};
use futures::{FutureExt, StreamExt, TryStreamExt};

use crate::place::{Place, Test, drain, next, take, text, until_ready};

async fn an_acked_job_is_gone_and_an_unacked_one_returns(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    jobs.publish_all(["1", "2"]).await?;
    let mut consumer = jobs.consumer().start().await?;
    assert_eq!(next(&mut consumer).await?.ack().await?, Settled::Sent);
    let unacked = next(&mut consumer).await?;
    client.close().await?;

    assert!(consumer.next().await.is_none());
    assert!(matches!(unacked.ack().await, Err(Error::Closed)));
    let job = take(&place.elsewhere(&jobs).await?).await?;
    assert_eq!((text(&job), job.is_redelivered()), ("2", true));
    Ok(())
}

async fn prefetch_is_100_unless_set(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    jobs.publish_all(["job"; 110]).await?;
    let _default = jobs.consumer().start().await?;
    until_ready(&jobs, 10).await?;
    let _three = jobs.consumer().prefetch(3).start().await?;
    until_ready(&jobs, 7).await
}

async fn a_panicking_handler_requeues_its_job(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    jobs.publish("poison").await?;
    let mut consumer = jobs.consumer().start().await?;
    for redelivered in [false, true, true] {
        let job = next(&mut consumer).await?;
        assert_eq!((text(&job), job.is_redelivered()), ("poison", redelivered));
        let handler = async move {
            let _job = job;
            std::panic::resume_unwind(Box::new("the handler has a bug"))
        };
        assert!(AssertUnwindSafe(handler).catch_unwind().await.is_err());
    }
    Ok(())
}

async fn a_dropped_consumer_gives_back_all_but_what_it_handed_out(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    jobs.publish_all(["started", "buffered"]).await?;
    let mut consumer = jobs.consumer().start().await?;
    let started = next(&mut consumer).await?;
    place.tap.deafen(true);
    let elsewhere = place.elsewhere(&jobs).await?;
    elsewhere.publish("in flight").await?;
    drop(consumer);
    place.tap.deafen(false);

    until_ready(&jobs, 2).await?;
    assert_eq!(jobs.counts().await?.consumers, 0);
    assert_eq!(started.ack().await?, Settled::Sent);
    assert_eq!(drain(&jobs).await?, ["buffered", "in flight"]);
    Ok(())
}

async fn a_cancelled_consumer_ends(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    jobs.publish_all(["1", "2"]).await?;
    let mut consumer = jobs.consumer().start().await?;
    consumer.cancel().await;
    assert!(consumer.next().await.is_none());
    until_ready(&jobs, 2).await
}

async fn deleting_the_queue_ends_its_consumer_with_the_reason(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    let mut consumer = jobs.consumer().start().await?;
    place.elsewhere(&jobs).await?.delete().await?;
    assert!(
        matches!(consumer.try_next().await, Err(Error::Cancelled(name)) if name == jobs.name())
    );
    assert!(consumer.next().await.is_none());
    let refusal = jobs.consumer().start().await.expect_err("it is refused");
    assert_eq!(refusal.code(), Some(ReplyCode::NOT_FOUND));
    Ok(())
}

async fn a_payload_that_does_not_decode_is_that_deliverys_error(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    jobs.publish_all(["not json", "[1, 2]"]).await?;
    let mut consumer = jobs.consumer().start().await?;
    let bad = next(&mut consumer).await?;
    assert!(matches!(bad.json::<Vec<u8>>(), Err(Error::Payload(_))));
    bad.reject().await?;
    assert_eq!(next(&mut consumer).await?.json::<Vec<u8>>()?, [1, 2]);
    Ok(())
}

async fn retry_and_release_requeue_and_reject_dead_letters(place: Place) -> Test {
    let client = place.client().await?;
    let jobs =
        client.queue(place.name("jobs")).dead_letter_to(place.name("dead")).declare().await?;
    jobs.publish("job").await?;
    let mut consumer = jobs.consumer().start().await?;
    let exact = if place.extensions { Settled::Sent } else { Settled::Approximated };
    assert_eq!(next(&mut consumer).await?.retry().await?, Settled::Sent);
    assert_eq!(next(&mut consumer).await?.release().await?, exact);
    assert_eq!(next(&mut consumer).await?.reject_because("too ugly").await?, exact);

    let dead = take(&client.queue(place.name("dead")).existing().await?).await?;
    assert_eq!(dead.header("x-first-death-reason"), Some("rejected".into()));
    assert_eq!(dead.header("x-rejection-reason"), place.extensions.then(|| "too ugly".into()));
    Ok(())
}

async fn a_multiple_ack_never_covers_an_unsettled_delivery(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    jobs.publish_all(["1", "2", "3", "4", "5", "6"]).await?;
    let mut consumer = jobs.consumer().start().await?;
    let mut held: Vec<_> = consumer.by_ref().take(6).try_collect().await?;
    let _fourth = held.remove(3);
    held.reverse();
    assert_eq!(Delivery::ack_all(held).await?, Settled::Sent);
    client.close().await?;

    let acks = place.tap.sent(|request| match request {
        Request::Settle { tag, multiple, .. } => Some((*tag, *multiple)),
        _ => None,
    });
    assert_eq!(acks, [(3, true), (5, false), (6, false)]);
    let jobs = place.elsewhere(&jobs).await?;
    until_ready(&jobs, 1).await?;
    assert_eq!(drain(&jobs).await?, ["4"]);
    Ok(())
}

async fn auto_ack_keeps_its_buffer_and_cannot_requeue(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    let limited = jobs.consumer().auto_ack().prefetch(5).start().await;
    assert!(matches!(limited, Err(Error::Invalid(_))));
    let mut consumer = jobs.consumer().auto_ack().start().await?;
    jobs.publish_all(["1", "2", "3"]).await?;
    consumer.cancel().await;

    next(&mut consumer).await?.ack().await?;
    assert!(matches!(next(&mut consumer).await?.retry().await, Err(Error::Invalid(_))));
    assert_eq!(consumer.count().await, 1);
    assert_eq!(jobs.counts().await?.ready, 0);
    Ok(())
}

async fn a_slow_consumer_does_not_hold_up_another(place: Place) -> Test {
    let (client, slow) = place.queue().await?;
    let _never_read = slow.consumer().prefetch(0).start().await?;
    slow.publish_all(vec!["job"; 500]).await?;
    let quick = client.queue(place.name("quick")).declare().await?;
    quick.publish("through").await?;
    assert_eq!(text(&*next(&mut quick.consumer().start().await?).await?), "through");
    Ok(())
}

async fn a_higher_priority_is_served_first(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    let mut low = jobs.consumer().start().await?;
    let mut high = jobs.consumer().priority(5).prefetch(2).start().await?;
    jobs.publish_all(["1", "2", "3"]).await?;
    let held = [next(&mut high).await?, next(&mut high).await?, next(&mut low).await?];
    assert_eq!(held.each_ref().map(|job| text(job)), ["1", "2", "3"]);
    Ok(())
}

async fn an_exclusive_consumer_keeps_others_out(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    let mut first = jobs.consumer().exclusive().start().await?;
    let refusal = jobs.consumer().start().await.expect_err("it is refused");
    assert_eq!(refusal.code(), Some(ReplyCode::ACCESS_REFUSED));
    jobs.publish("job").await?;
    assert_eq!(text(&*next(&mut first).await?), "job");
    Ok(())
}

async fn futures_may_be_dropped_half_way(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    jobs.publish("job").await?;
    place.tap.deafen(true);
    assert!(jobs.get().now_or_never().is_none());
    assert!(jobs.consumer().start().now_or_never().is_none());
    assert!(client.queue(place.name("missing")).existing().now_or_never().is_none());
    assert!(jobs.purge().now_or_never().is_none(), "it waits behind the last, and is not sent");
    assert!(client.channel().open().now_or_never().is_none());
    place.tap.deafen(false);

    let other = client.queue(place.name("other")).declare().await?;
    assert_eq!(other.name(), *place.name("other"));
    let mut consumer = jobs.consumer().start().await?;
    assert_eq!(text(&*next(&mut consumer).await?), "job");
    Ok(())
}

everywhere!(
    an_acked_job_is_gone_and_an_unacked_one_returns,
    prefetch_is_100_unless_set,
    a_panicking_handler_requeues_its_job,
    a_dropped_consumer_gives_back_all_but_what_it_handed_out,
    a_cancelled_consumer_ends,
    deleting_the_queue_ends_its_consumer_with_the_reason,
    a_payload_that_does_not_decode_is_that_deliverys_error,
    retry_and_release_requeue_and_reject_dead_letters,
    a_multiple_ack_never_covers_an_unsettled_delivery,
    auto_ack_keeps_its_buffer_and_cannot_requeue,
    a_slow_consumer_does_not_hold_up_another,
    a_higher_priority_is_served_first,
    an_exclusive_consumer_keeps_others_out,
    futures_may_be_dropped_half_way,
);
