import pytest
from pika.data import LongLong

from harness import Broker

pytestmark = pytest.mark.routing


def test_broker_does_not_name_a_quorum_queue(mq: Broker) -> None:
    with mq.channel_error(406) as channel:
        channel.queue_declare("", durable=True, arguments={"x-queue-type": "quorum"})


def test_consuming_under_a_global_prefetch_is_not_implemented(mq: Broker) -> None:
    q = mq.quorum_queue()
    with mq.connection_error(540) as channel:
        channel.basic_qos(prefetch_count=1, global_qos=True)
        mq.consume(q, channel)


@pytest.mark.parametrize("condition", ["if_unused", "if_empty"])
def test_conditional_delete_is_not_implemented(mq: Broker, condition: str) -> None:
    q = mq.quorum_queue()
    with mq.connection_error(540) as channel:
        channel.queue_delete(q, **{condition: True})


def test_delivery_count_appears_from_the_second_get_without_any_limit(mq: Broker) -> None:
    q = mq.quorum_queue()
    mq.publish(q, "job", channel=mq.channel(confirm=True))
    first = mq.get(q)
    assert (first.redelivered, first.headers) == (False, {})
    first.reject(requeue=True)
    [second] = mq.expect_contents(q, "job")
    assert (second.redelivered, second.headers) == (True, {"x-delivery-count": 1})
    assert isinstance(second.headers["x-delivery-count"], LongLong)


def test_requeued_message_goes_before_those_never_delivered(mq: Broker) -> None:
    q = mq.quorum_queue()
    mq.publish(q, 1, 2, channel=mq.channel(confirm=True))
    mq.get(q).reject(requeue=True)
    mq.expect_contents(q, 1, 2)


def test_priority_above_four_is_high_and_is_served_two_to_one(mq: Broker) -> None:
    q, channel = mq.quorum_queue(), mq.channel(confirm=True)
    mq.publish(q, "n1", "n2", priority=4, channel=channel)
    mq.publish(q, "h1", "h2", priority=5, channel=channel)
    mq.publish(q, "h3", priority=9, channel=channel)
    mq.expect_contents(q, "h1", "h2", "n1", "h3", "n2")


def test_get_is_405_with_a_single_active_consumer(mq: Broker) -> None:
    q = mq.quorum_queue(single_active_consumer=True)
    with mq.channel_error(405) as channel:
        channel.basic_get(q)


def test_single_active_consumer_gives_way_to_a_higher_priority_once_it_has_settled(mq: Broker) -> None:
    q = mq.quorum_queue(single_active_consumer=True)
    low = mq.consume(q)
    mq.publish(q, 1)
    held = low.expect_one(1)
    high = mq.consume(q, priority=1)
    mq.publish(q, 2)
    high.expect_nothing()
    held.ack()
    high.expect(2)
    low.expect_nothing()
