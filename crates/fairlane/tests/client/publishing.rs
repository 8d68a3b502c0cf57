//! Publishes and their confirms.

use std::time::Duration;

use fairlane::{Error, Overflow, Pattern, Routing};
use fairlane_core::{Table, protocol::ReplyCode};
use futures::future::join_all;

use crate::place::{Place, Test, drain, next, take, text};

async fn a_message_arrives_with_its_properties(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    let publish = jobs.publish("resize").header("tenant", "acme").priority(3);
    publish.properties(|all| all.message_id = Some("7".into())).await?;

    let job = take(&jobs).await?;
    assert_eq!((job.body(), job.is_redelivered()), (&b"resize"[..], false));
    assert_eq!((&*job.exchange(), &*job.routing_key()), ("", &*jobs.name()));
    assert_eq!(job.header("tenant"), Some("acme".into()));
    let properties = job.properties();
    assert_eq!((properties.priority, properties.message_id.as_deref()), (Some(3), Some("7")));
    assert_eq!(properties.delivery_mode, Some(2));
    Ok(())
}

async fn messages_are_persistent_unless_asked(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    jobs.publish("1").await?;
    jobs.publish("2").transient().await?;
    jobs.publish_json(&3).await?;
    jobs.publish_json(&4).transient().await?;
    let json = Some("application/json");
    for expected in [(true, None), (false, None), (true, json), (false, json)] {
        let job = take(&jobs).await?;
        let content_type = job.properties().content_type;
        assert_eq!((job.message().is_persistent(), content_type.as_deref()), expected);
        job.ack().await?;
    }
    Ok(())
}

async fn pipelined_publishes_keep_their_order(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    jobs.publish_all((0..300).map(|n| n.to_string())).await?;
    let mut consumer = jobs.consumer().start().await?;
    for n in 0..300 {
        let job = next(&mut consumer).await?;
        assert_eq!(text(&job), n.to_string());
        job.ack().await?;
    }
    Ok(())
}

async fn only_the_returned_messages_fail(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    let exchange = client.exchange(place.name("x")).routing(Routing::Headers).declare().await?;
    jobs.bind(&exchange, Pattern::all_headers(Table::new().with("wanted", true))).await?;

    // They differ only in a header, and a return has no sequence number.
    let wanted = [true, false, true, true, false, false, true];
    let publish = |wanted| exchange.publish("", "same").header("z", 1).header("wanted", wanted);
    for (wanted, outcome) in wanted.into_iter().zip(join_all(wanted.map(publish)).await) {
        assert!(matches!((wanted, outcome), (true, Ok(())) | (false, Err(Error::Unroutable(_)))));
    }
    publish(false).allow_unroutable().await?;
    assert_eq!(jobs.counts().await?.ready, 4);
    Ok(())
}

async fn a_full_queue_refuses(place: Place) -> Test {
    let queue = place.client().await?.queue(place.name("jobs"));
    let jobs = queue.max_length(1).overflow(Overflow::Refuse).declare().await?;
    jobs.publish("1").await?;
    assert!(matches!(jobs.publish("2").await, Err(Error::Nacked)));
    Ok(())
}

async fn a_channel_error_ends_pending_confirms_and_nothing_else(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    let gone = client.exchange(place.name("gone")).declare().await?;
    gone.delete().await?;
    let mut consumer = jobs.consumer().start().await?;
    assert!(matches!(gone.publish("", "alone").await, Err(Error::Broker(_))));

    place.tap.deafen(true);
    let culprit = gone.publish("", "lost").pipelined().await?;
    let bystander = jobs.publish("lost too").pipelined().await?;
    place.tap.deafen(false);
    for error in [culprit.await.expect_err("it fails"), bystander.await.expect_err("it fails")] {
        assert!(matches!(error, Error::OutcomeUnknown(_)), "{error}");
        assert_eq!(error.code(), Some(ReplyCode::NOT_FOUND));
    }

    jobs.publish("after").await?;
    assert_eq!(text(&*next(&mut consumer).await?), "after");
    Ok(())
}

async fn a_channel_of_its_own_shields_a_publisher(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    let gone = client.exchange(place.name("gone")).declare().await?;
    gone.delete().await?;
    let channel = client.channel().open().await?;
    let outcomes = join_all([gone.publish("", "lost"), jobs.publish("safe").on(&channel)]).await;
    assert!(matches!(outcomes[..], [Err(_), Ok(())]));
    Ok(())
}

async fn a_message_that_cannot_be_sent_fails_alone(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    let before = jobs.publish("before").pipelined().await?;
    let long_name = jobs.publish("").header(&"h".repeat(256), 1).await;
    assert!(matches!(long_name, Err(Error::Encoding(_))));
    if place.has_frames {
        let error =
            jobs.publish("").header("h", "v".repeat(200_000)).await.expect_err("it is too large");
        assert!(error.to_string().contains("headers and properties is 200"), "{error}");
    }
    before.await?;
    jobs.publish("after").await?;
    assert_eq!(drain(&jobs).await?, ["before", "after"]);
    Ok(())
}

async fn a_body_may_be_larger_than_a_frame(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    let body: Vec<u8> = (0..=250).cycle().take(300_000).collect();
    jobs.publish(&body).await?;
    assert!(take(&jobs).await?.body() == body);
    Ok(())
}

async fn closing_sends_what_was_not_waited_for(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    for n in 0..50 {
        jobs.publish(n.to_string()).unconfirmed().await?;
    }
    client.close().await?;
    assert!(matches!(jobs.publish("late").await, Err(Error::Closed)));
    assert_eq!(place.elsewhere(&jobs).await?.counts().await?.ready, 50);
    Ok(())
}

async fn unconfirmed_publishes_keep_their_order_among_confirmed_ones(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    let bodies: Vec<_> = (0..40).map(|n| n.to_string()).collect();
    for group in bodies.chunks(5) {
        jobs.publish(&group[0]).unconfirmed().await?;
        jobs.publish(&group[1]).unconfirmed().await?;
        drop(jobs.publish(&group[2]).pipelined().await?);
        jobs.publish(&group[3]).unconfirmed().await?;
        jobs.publish(&group[4]).await?;
    }
    assert_eq!(drain(&jobs).await?, bodies);
    Ok(())
}

async fn each_request_gets_its_own_reply(place: Place) -> Test {
    let (_, jobs) = place.queue().await?;
    let server = place.other_client().await?;
    let mut requests = server.queue(jobs.name()).existing().await?.consumer().start().await?;
    let serve_in_reverse = async {
        let received = [next(&mut requests).await?, next(&mut requests).await?];
        for request in received.into_iter().rev() {
            server.reply_json(&request, &(request.json::<u32>()? * 2)).await?;
            request.ack().await?;
        }
        Test::Ok(())
    };
    let asked = [1, 20].map(|n| jobs.publish_json(&n).request(Duration::from_secs(60)));
    let (replies, served) = futures::join!(join_all(asked), serve_in_reverse);
    served?;
    let replies: Result<Vec<u32>, _> = replies.into_iter().map(|reply| reply?.json()).collect();
    assert_eq!(replies?, [2, 40]);

    let unanswered = jobs.publish("").request(Duration::from_millis(1)).await;
    assert!(matches!(unanswered, Err(Error::TimedOut(_))));
    Ok(())
}

everywhere!(
    a_message_arrives_with_its_properties,
    messages_are_persistent_unless_asked,
    pipelined_publishes_keep_their_order,
    only_the_returned_messages_fail,
    a_full_queue_refuses,
    a_channel_error_ends_pending_confirms_and_nothing_else,
    a_channel_of_its_own_shields_a_publisher,
    a_message_that_cannot_be_sent_fails_alone,
    a_body_may_be_larger_than_a_frame,
    closing_sends_what_was_not_waited_for,
    unconfirmed_publishes_keep_their_order_among_confirmed_ones,
    each_request_gets_its_own_reply,
);
