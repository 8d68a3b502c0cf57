//! Heartbeats, which take real seconds.

use std::{thread, time::Duration};

use fairlane::{Broker, Settled};

use crate::place::{Executor, Test, next};

/// The heartbeat is one second, and a peer is given up after two.
const BLOCKED_FOR: Duration = Duration::from_millis(3200);

async fn block_in_a_handler(connecting: fairlane::Connecting) -> Test {
    let client = connecting.no_reconnect().await?;
    let jobs = client.temporary_queue().declare().await?;
    jobs.publish("slow").await?;
    let job = next(&mut jobs.consumer().start().await?).await?;
    thread::sleep(BLOCKED_FOR);
    assert_eq!(job.ack().await?, Settled::Sent);
    Ok(client.close().await?)
}

/// All at once, so that the seconds are spent only once.
fn under_each_executor(ways_to_connect: &[&(dyn Fn() -> fairlane::Connecting + Sync)]) {
    thread::scope(|scope| {
        for executor in [Executor::Tokio, Executor::AsyncStd, Executor::Futures] {
            for connect in ways_to_connect {
                scope.spawn(move || {
                    executor.block_on(block_in_a_handler(connect())).expect("the link holds");
                });
            }
        }
    });
}

#[test]
fn a_blocked_handler_outlives_the_heartbeat() -> Test {
    let broker = Broker::in_memory();
    let url = format!("amqp://{}?heartbeat=1", broker.listen("127.0.0.1:0")?);
    under_each_executor(&[&|| fairlane::connect(&url), &|| broker.connect()]);
    Ok(())
}

mod rabbitmq {
    #[test]
    #[ignore = "needs RabbitMQ at AMQP_URL"]
    fn a_blocked_handler_outlives_the_heartbeat() -> super::Test {
        let url = std::env::var("AMQP_URL")? + "?heartbeat=1";
        super::under_each_executor(&[&|| fairlane::connect(&url)]);
        Ok(())
    }
}
