import pytest
from pika.adapters.blocking_connection import BlockingChannel
from pika.spec import Basic, Tx

from harness import Broker
from wire import publish_frames

pytestmark = pytest.mark.routing


@pytest.fixture
def tx(mq: Broker) -> BlockingChannel:
    channel = mq.channel()
    channel.tx_select()
    return channel


def test_selecting_again_keeps_the_open_transaction(mq: Broker, tx: BlockingChannel) -> None:
    q = mq.queue()
    mq.publish(q, "job", channel=tx)
    tx.tx_select()
    tx.tx_commit()
    mq.expect_contents(q, "job")


def test_confirm_mode_cannot_follow_tx_mode(mq: Broker, tx: BlockingChannel) -> None:
    with mq.channel_error(406, tx):
        tx.confirm_delivery()


def test_rollback_needs_tx_mode(mq: Broker) -> None:
    with mq.channel_error(406) as channel:
        channel.tx_rollback()


def test_missing_exchange_fails_before_the_commit(mq: Broker, tx: BlockingChannel) -> None:
    with mq.channel_error(404, tx):
        tx.basic_publish(mq.exchange_name(), "", b"job")


def test_unknown_tag_fails_before_the_commit(mq: Broker, tx: BlockingChannel) -> None:
    with mq.channel_error(406, tx):
        tx.basic_ack(1)


def test_message_is_routed_when_it_is_published(mq: Broker, tx: BlockingChannel) -> None:
    exchange = mq.exchange("fanout")
    early = mq.bound_queue(exchange)
    mq.publish("", "job", exchange=exchange, channel=tx)
    late = mq.bound_queue(exchange)
    tx.tx_commit()
    mq.expect_contents(early, "job")
    mq.expect_contents(late)


def test_return_comes_with_the_commit(mq: Broker) -> None:
    wire = mq.wire()
    wire.call(Tx.Select(), Tx.SelectOk)
    wire.write(publish_frames(mq.name(), b"job", mandatory=True))
    wire.call(Basic.Qos(), Basic.QosOk)
    wire.send(Tx.Commit())
    wire.expect_message(Basic.Return, b"job")
    wire.expect(Tx.CommitOk)


def test_ack_frees_the_window_only_when_committed_and_can_follow_a_rollback(mq: Broker, tx: BlockingChannel) -> None:
    q = mq.queue()
    mq.publish(q, 1, 2)
    tx.basic_qos(prefetch_count=1)
    worker = mq.consume(q, tx)
    first = worker.expect_one(1)
    first.ack()
    tx.tx_rollback()
    first.ack()
    worker.expect_nothing()
    tx.tx_commit()
    worker.expect(2)


def test_rejection_takes_effect_with_the_commit(mq: Broker, tx: BlockingChannel) -> None:
    q, dead = mq.queue_with_dead_letters()
    mq.publish(q, "again", "dead")
    mq.get(q, tx).reject(requeue=True)
    mq.get(q, tx).reject(requeue=False)
    mq.sync(tx)
    mq.expect_ready(q, 0)
    mq.expect_ready(dead, 0)
    tx.tx_commit()
    mq.expect_contents(q, "again")
    mq.expect_contents(dead, "dead")


def test_closing_the_channel_rolls_back(mq: Broker, tx: BlockingChannel) -> None:
    q = mq.queue()
    mq.publish(q, "kept")
    mq.get(q, tx).ack()
    mq.publish(q, "forgotten", channel=tx)
    tx.close()
    mq.expect_contents(q, "kept")


def test_commit_that_a_full_queue_refuses_is_406(mq: Broker, tx: BlockingChannel) -> None:
    q = mq.queue(max_length=0, overflow="reject-publish")
    mq.publish(q, "job", channel=tx)
    with mq.channel_error(406, tx):
        tx.tx_commit()
