//! Holding publishes back, giving jobs back, and brokers that misbehave.

use fairlane::{
    Error, Status,
    protocol::{
        Call, ConnectionEvent, Event, Fault, Notice, PUBLISH_WINDOW, Reply, ReplyCode, Request,
        Verdict,
    },
};
use futures::{FutureExt, StreamExt, future::join_all, poll};

use crate::{
    place::{Test, drain, next, text},
    stage::{SECOND, Stage},
};

#[test]
fn unconfirmed_bytes_stay_within_the_window() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        let (large, small) = (vec![b'.'; PUBLISH_WINDOW / 2], vec![b'!']);
        stage.tap.deafen(true);
        let mut all = join_all([&large, &large, &small].map(|body| jobs.publish(body)));
        assert!(poll!(&mut all).is_pending());
        stage.settle().await;
        assert_eq!(stage.tap.publishes(), 1, "the small one would fit, but must not overtake");

        stage.tap.deafen(false);
        assert!(all.await.iter().all(Result::is_ok));
        assert_eq!(drain(&jobs).await?.last().map(String::as_str), Some("!"));
        Ok(())
    })
}

#[test]
fn many_publishes_wait_together_and_are_given_up_together() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        let (large, small) = (vec![b'.'; PUBLISH_WINDOW / 2], vec![b'!']);
        stage.tap.deafen(true);
        assert!(jobs.publish_all([&large, &small, &large, &small]).now_or_never().is_none());
        stage.tap.deafen(false);
        // A filter promises no items, so each is sent before the next is asked for.
        jobs.publish_all(["a", "b"].into_iter().filter(|_| true)).await?;
        assert_eq!(drain(&jobs).await?[1..], ["!", "a", "b"]);
        Ok(())
    })
}

#[test]
fn publishes_without_confirms_stay_within_the_window_too() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        let body = vec![b'.'; PUBLISH_WINDOW / 3];
        stage.tap.deafen(true);
        let mut all = join_all([&body; 7].map(|body| jobs.publish(body).unconfirmed()));
        assert!(poll!(&mut all).is_pending());
        stage.settle().await;
        assert_eq!(stage.tap.publishes(), 2);

        stage.tap.deafen(false);
        assert!(all.await.iter().all(Result::is_ok));
        stage.settle().await;
        assert_eq!(jobs.counts().await?.ready, 7);
        Ok(())
    })
}

#[test]
fn while_blocked_publishes_wait_and_acks_go_on() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        jobs.publish_all(["1", "2"]).await?;
        let mut consumer = jobs.consumer().prefetch(1).start().await?;
        stage.tap.inject(ConnectionEvent::Blocked("low on disk".into()));
        stage.settle().await;
        assert!(matches!(stage.client.status(), Status::Blocked(why) if why == "low on disk"));

        assert!(jobs.publish("given up").now_or_never().is_none());
        let mut waiting = jobs.publish("3");
        assert!(poll!(&mut waiting).is_pending());
        next(&mut consumer).await?.ack().await?;
        next(&mut consumer).await?.ack().await?;
        assert_eq!(stage.tap.publishes(), 2);

        stage.tap.inject(ConnectionEvent::Unblocked);
        waiting.await?;
        assert_eq!(text(&*next(&mut consumer).await?), "3");
        assert_eq!(stage.tap.publishes(), 3);
        Ok(())
    })
}

#[test]
fn confirms_may_come_in_any_order_and_for_nothing() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        stage.tap.deafen(true);
        let mut all = join_all(["1", "2", "3", "4"].map(|body| jobs.publish(body)));
        assert!(poll!(&mut all).is_pending());
        let confirms = [
            (2, false, false),
            (2, false, true),
            (99, false, false),
            (3, true, true),
            (4, true, false),
        ];
        for (sequence, multiple, accepted) in confirms {
            stage.tap.inject(Event::Confirm { channel: 2, sequence, multiple, accepted });
        }
        let outcomes = all.await;
        assert!(matches!(outcomes[..], [Ok(()), Err(Error::Nacked), Ok(()), Err(Error::Nacked)]));
        Ok(())
    })
}

#[test]
fn a_brokers_close_or_mistake_leads_to_a_reconnect() -> Test {
    let forced = ConnectionEvent::Close(Fault::new(ReplyCode::CONNECTION_FORCED, "maintenance"));
    let unasked = Event::Reply { channel: 1, reply: Box::new(Reply::Empty) };
    [(forced.into(), "maintenance"), (unasked, "unexpected reply")].into_iter().try_for_each(
        |(event, reason): (Event, _)| {
            Stage::run(async |stage| {
                let jobs = stage.client.queue("jobs").declare().await?;
                let mut changes = stage.client.watch().skip(1);
                stage.tap.inject(event);
                let Some(Status::Reconnecting(error)) = changes.next().await else { panic!() };
                assert!(error.to_string().contains(reason), "{error}");
                Ok(jobs.publish("job").await?)
            })
        },
    )
}

#[test]
fn closing_gives_up_on_a_silent_broker() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        stage.tap.deafen(true);
        let confirmation = jobs.publish("job").pipelined().await?;
        assert!(matches!(stage.client.close().await, Err(Error::TimedOut(_))));
        assert_eq!(stage.clock.elapsed(), SECOND * 30);
        assert!(matches!(confirmation.await, Err(Error::OutcomeUnknown(_))));
        Ok(())
    })
}

#[test]
fn channel_numbers_are_used_again() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        for _ in 0..20 {
            drop(jobs.consumer().start().await?);
            stage.settle().await;
        }
        let highest = stage.tap.sent(|request| match request {
            Request::Call { channel, .. } => Some(*channel),
            _ => None,
        });
        assert_eq!(highest.into_iter().max(), Some(2));
        Ok(())
    })
}

#[test]
fn a_stuck_consumer_gives_back_the_newest_jobs_when_asked() -> Test {
    Stage::run(async |stage| {
        let jobs = stage.client.queue("jobs").declare().await?;
        jobs.publish_all(["started", "kept", "3", "4"]).await?;
        let mut stuck = jobs.consumer().start().await?;
        let _started = next(&mut stuck).await?;
        stage.settle().await;

        let reclaims = stage.tap.sent(|request| {
            let Request::Call { channel, call, .. } = request else { return None };
            let Call::Consume(consume) = &**call else { return None };
            let notice = Box::new(Notice::Reclaim { consumer: consume.tag.clone(), count: 2 });
            Some(Event::Notice { channel: *channel, notice })
        });
        reclaims.into_iter().for_each(|reclaim| stage.tap.inject(reclaim));
        stage.settle().await;
        let verdicts = stage.tap.sent(|request| match request {
            Request::Settle { tag, verdict, .. } => Some((*tag, verdict.clone())),
            _ => None,
        });
        assert_eq!(verdicts, [3, 4].map(|tag| (tag, Verdict::Release)));
        Ok(())
    })
}
