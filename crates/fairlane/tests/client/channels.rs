//! Channels that the application holds: global prefetch and transactions.

use fairlane::{Error, Settled};

use crate::place::{Place, Test, drain, next, take, text, until, until_ready};

async fn both_prefetch_limits_hold_after_a_reconnect_too(place: Place) -> Test {
    let (client, first) = place.queue().await?;
    let second = client.queue(place.name("second")).declare().await?;
    first.publish_all(["job"; 20]).await?;
    let channel = client.channel().global_prefetch(15).open().await?;
    let _first = first.consumer().on(&channel).prefetch(10).start().await?;
    let _second = second.consumer().on(&channel).prefetch(10).start().await?;
    until_ready(&first, 10).await?;
    second.publish_all(["job"; 20]).await?;
    until_ready(&second, 15).await?;
    let uneven = first.consumer().on(&channel).prefetch(3).start().await;
    assert!(matches!(uneven, Err(Error::Invalid(_))));

    place.reconnect(&client).await?;
    let settled = async || {
        let (a, b) = (first.counts().await?, second.counts().await?);
        let held = [20 - a.ready, 20 - b.ready];
        Ok(a.consumers + b.consumers == 2
            && held[0] + held[1] == 15
            && held.iter().all(|n| *n <= 10))
    };
    until(settled).await
}

async fn a_transaction_publishes_and_acks_together(place: Place) -> Test {
    let (client, orders) = place.queue().await?;
    let invoices = client.queue(place.name("invoices")).declare().await?;
    orders.publish_all(["1", "2"]).await?;
    let channel = client.channel().transactional().open().await?;
    let mut consumer = orders.consumer().on(&channel).prefetch(1).start().await?;

    let order = next(&mut consumer).await?;
    drop(channel.transaction().publish(invoices.publish("rolled back")).ack(order));
    let order = next(&mut consumer).await?;
    assert_eq!((text(&order), order.is_redelivered()), ("1", true));
    channel.transaction().publish(invoices.publish("for 1")).ack(order).commit().await?;
    assert_eq!(drain(&invoices).await?, ["for 1"]);

    // Outside a transaction, an ack commits itself.
    assert_eq!(next(&mut consumer).await?.ack().await?, Settled::Sent);
    orders.publish("3").await?;
    assert_eq!(text(&*next(&mut consumer).await?), "3");
    Ok(())
}

async fn a_transaction_reports_what_it_cannot_do(place: Place) -> Test {
    let (client, jobs) = place.queue().await?;
    let unbound = client.exchange(place.name("unbound")).declare().await?;
    let channel = client.channel().transactional().open().await?;
    let returned = channel.transaction().publish(unbound.publish("", "lost")).commit().await;
    assert!(matches!(returned, Err(Error::Unroutable(_))));
    assert!(matches!(jobs.publish("").on(&channel).await, Err(Error::Invalid(_))));

    jobs.publish("job").await?;
    let foreign = channel.transaction().ack(take(&jobs).await?).commit().await;
    assert!(matches!(foreign, Err(Error::Invalid(_))));

    let mut consumer = jobs.consumer().on(&channel).start().await?;
    let stale =
        channel.transaction().publish(jobs.publish("never")).ack(next(&mut consumer).await?);
    place.reconnect(&client).await?;
    assert!(matches!(stale.commit().await, Err(Error::StaleTransaction)));
    assert_eq!(text(&*next(&mut consumer).await?), "job");
    assert_eq!(jobs.counts().await?.ready, 0);
    Ok(())
}

everywhere!(
    both_prefetch_limits_hold_after_a_reconnect_too,
    a_transaction_publishes_and_acks_together,
    a_transaction_reports_what_it_cannot_do,
);
