//! Checks the broker at `AMQP_URL` through lapin.

#![forbid(unsafe_code)]

use std::time::Duration;

use futures_lite::StreamExt;
use lapin::message::Delivery;
use lapin::options::{BasicNackOptions, BasicPublishOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{BasicProperties, Channel, Confirmation, Connection, Consumer, Result};

async fn open() -> Result<(Connection, Channel)> {
    let url = std::env::var("AMQP_URL").expect("set AMQP_URL to the broker under test");
    let connection = Connection::connect(&url, Default::default()).await?;
    let channel = connection.create_channel().await?;
    channel.confirm_select(Default::default()).await?;
    Ok((connection, channel))
}

async fn declare(channel: &Channel, arguments: FieldTable) -> Result<ShortString> {
    let options = QueueDeclareOptions { exclusive: true, ..Default::default() };
    Ok(channel.queue_declare("".into(), options, arguments).await?.name().clone())
}

async fn publish(channel: &Channel, queue: &ShortString, body: &[u8]) -> Result<Confirmation> {
    let options = BasicPublishOptions { mandatory: true, ..Default::default() };
    let properties = BasicProperties::default();
    channel.basic_publish("".into(), queue.clone(), options, body, properties).await?.await
}

async fn next(consumer: &mut Consumer) -> Result<Delivery> {
    let next = tokio::time::timeout(Duration::from_secs(30), consumer.next());
    next.await.expect("a delivery arrives").expect("the consumer goes on")
}

#[tokio::test(flavor = "multi_thread")]
async fn jobs_arrive_in_order_and_come_back_when_requeued() -> Result<()> {
    let (connection, channel) = open().await?;
    let queue = declare(&channel, FieldTable::default()).await?;
    let bodies = [vec![], b"small".to_vec(), vec![7; 300_000]];
    for body in &bodies {
        assert!(publish(&channel, &queue, body).await?.is_ack());
    }

    channel.basic_qos(1, Default::default()).await?;
    let mut consumer =
        channel.basic_consume(queue, "".into(), Default::default(), Default::default()).await?;
    for body in &bodies {
        let first = next(&mut consumer).await?;
        assert_eq!((&first.data, first.redelivered), (body, false));
        first.nack(BasicNackOptions { requeue: true, multiple: false }).await?;
        let second = next(&mut consumer).await?;
        assert_eq!((&second.data, second.redelivered), (body, true));
        second.ack(Default::default()).await?;
    }
    connection.close(200, "done".into()).await
}

#[tokio::test(flavor = "multi_thread")]
async fn publisher_learns_of_full_and_missing_queues() -> Result<()> {
    let (connection, channel) = open().await?;
    let mut arguments = FieldTable::default();
    arguments.insert("x-max-length".into(), AMQPValue::ShortShortUInt(1));
    arguments.insert("x-overflow".into(), AMQPValue::LongString("reject-publish".into()));
    let queue = declare(&channel, arguments).await?;

    assert!(publish(&channel, &queue, b"fits").await?.is_ack());
    assert!(publish(&channel, &queue, b"does not").await?.is_nack());
    let returned = publish(&channel, &"lapin.missing".into(), b"lost").await?.take_message();
    assert_eq!(returned.map(|message| message.reply_code), Some(312));
    connection.close(200, "done".into()).await
}
