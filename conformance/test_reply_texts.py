"""The parts of reply texts that frameworks and applications search for."""

import pytest
from pika import URLParameters
from pika.spec import Basic

from harness import Broker
from wire import publish_frames

pytestmark = pytest.mark.routing


def test_missing_queue_and_exchange(mq: Broker) -> None:
    q, exchange = mq.name(), mq.exchange_name()
    with mq.channel_error(404, saying=f"NOT_FOUND - no queue '{q}' in vhost") as channel:
        channel.basic_get(q)
    with mq.channel_error(404, saying=f"NOT_FOUND - no exchange '{exchange}' in vhost") as channel:
        channel.basic_publish(exchange, "", b"job")


@pytest.mark.parametrize(
    ("change", "name", "difference"),
    [
        ({"durable": False}, "durable", "received 'false' but current is 'true'"),
        ({"arguments": {"x-max-length": 2}}, "x-max-length", "received '2' but current is '1'"),
        ({"arguments": {}}, "x-max-length", "received none but current is "),
        (
            {"arguments": {"x-max-length": 1, "x-queue-type": "quorum"}},
            "x-queue-type",
            "received 'quorum' but current is 'classic'",
        ),
    ],
)
def test_inequivalent_declare(mq: Broker, change: dict[str, object], name: str, difference: str) -> None:
    q, host = mq.queue(durable=True, max_length=1), URLParameters(mq.url).virtual_host
    saying = f"PRECONDITION_FAILED - inequivalent arg '{name}' for queue '{q}' in vhost '{host}': {difference}"
    with mq.channel_error(406, saying=saying) as channel:
        channel.queue_declare(q, **{"durable": True, "arguments": {"x-max-length": 1}, **change})


def test_inequivalent_exchange(mq: Broker) -> None:
    with mq.channel_error(406, saying="received 'topic' but current is 'direct'") as channel:
        channel.exchange_declare(mq.exchange("direct"), "topic")


def test_reserved_names(mq: Broker) -> None:
    with mq.channel_error(403, saying="queue name 'amq.mine' contains reserved prefix 'amq.*'") as channel:
        channel.queue_declare("amq.mine")
    with mq.channel_error(403, saying="exchange name 'amq.mine' contains reserved prefix 'amq.*'") as channel:
        channel.exchange_declare("amq.mine")
    with mq.channel_error(403, saying="deletion of system exchange 'amq.direct' in vhost") as channel:
        channel.exchange_delete("amq.direct")


def test_unknown_delivery_tag(mq: Broker) -> None:
    with mq.channel_error(406, saying="PRECONDITION_FAILED - unknown delivery tag 7") as channel:
        channel.basic_ack(7)


def test_exclusive_consumer(mq: Broker) -> None:
    q = mq.queue()
    mq.consume(q, exclusive=True)
    with mq.channel_error(403, saying="in exclusive use") as channel:
        mq.consume(q, channel)


def test_exclusive_queue(mq: Broker) -> None:
    q = mq.queue(exclusive=True)
    with mq.channel_error(405, mq.connect().channel(), saying="RESOURCE_LOCKED") as channel:
        channel.basic_get(q)


def test_returned_message(mq: Broker) -> None:
    wire = mq.wire()
    wire.write(publish_frames(mq.name(), b"job", mandatory=True))
    assert wire.expect_message(Basic.Return, b"job").reply_text == "NO_ROUTE"


def test_refused_login(mq: Broker) -> None:
    wire = mq.socket()
    wire.log_in(password="not the password")
    assert wire.expect_connection_error(403).reply_text.startswith("ACCESS_REFUSED")
