import pytest
from pika.exceptions import UnroutableError

from harness import Broker, Consumer

pytestmark = pytest.mark.routing

REPLY_TO = "amq.rabbitmq.reply-to"


def open_address(mq: Broker) -> tuple[Consumer, str]:
    """Returns a reply consumer, and the address that reaches it."""
    requests, client = mq.queue(), mq.connect().channel()
    replies = mq.consume(REPLY_TO, client, auto_ack=True)
    mq.publish(requests, "ping", channel=client, reply_to=REPLY_TO)
    return replies, mq.expect_contents(requests, "ping")[0].props.reply_to


def test_answer_arrives_without_a_queue(mq: Broker) -> None:
    replies, address = open_address(mq)
    assert address.startswith(REPLY_TO + ".")
    mq.publish(address, "pong", correlation_id="7")
    answer = replies.expect_one("pong")
    assert (answer.props.correlation_id, answer.address) == ("7", ("", address))


def test_reply_consumer_cannot_acknowledge(mq: Broker) -> None:
    with mq.channel_error(406) as channel:
        mq.consume(REPLY_TO, channel)


def test_channel_has_one_reply_consumer_at_a_time(mq: Broker) -> None:
    channel = mq.channel()
    mq.consume(REPLY_TO, channel, auto_ack=True).cancel()
    mq.consume(REPLY_TO, channel, auto_ack=True)
    with mq.channel_error(406, channel):
        mq.consume(REPLY_TO, channel, auto_ack=True)


def test_request_needs_the_reply_consumer_on_its_own_channel(mq: Broker) -> None:
    mq.consume(REPLY_TO, auto_ack=True)
    with mq.channel_error(406) as channel:
        mq.publish(mq.queue(), "ping", channel=channel, reply_to=REPLY_TO)


def test_declaring_tells_whether_the_requester_still_listens(mq: Broker) -> None:
    replies, address = open_address(mq)
    for name in (REPLY_TO, address):
        for passive in (True, False):
            status = mq.admin.queue_declare(name, passive=passive).method
            assert (status.queue, status.message_count, status.consumer_count) == (name, 0, 1)
    replies.cancel()
    mq.sync(replies.channel)
    assert not mq.exists(address)


def test_mandatory_answer_is_confirmed_even_once_the_requester_has_gone(mq: Broker) -> None:
    (replies, address), server = open_address(mq), mq.channel(confirm=True)
    server.basic_publish("", address, b"pong", mandatory=True)
    replies.expect("pong")
    replies.channel.connection.close()
    mq.expect_gone(address)
    server.basic_publish("", address, b"too late", mandatory=True)


def test_mandatory_answer_to_an_address_that_was_never_given_out_is_returned(mq: Broker) -> None:
    with pytest.raises(UnroutableError):
        mq.channel(confirm=True).basic_publish("", f"{REPLY_TO}.invented", b"pong", mandatory=True)
