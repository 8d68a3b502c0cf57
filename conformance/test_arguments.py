"""Which arguments are checked when a queue is created, and which are compared when it is redeclared."""

import struct

import pytest
from pika.spec import Queue

from harness import Broker, x_arguments
from wire import METHOD, frame, table

pytestmark = pytest.mark.routing

TEN_YEARS = 315_360_000_000
QUORUM = {"queue_type": "quorum"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"message_ttl": TEN_YEARS + 1},
        {"message_ttl": "1000"},
        {"expires": 0},
        {"expires": TEN_YEARS + 1},
        {"max_length": -1},
        {"max_length_bytes": -1},
        {"max_priority": 256},
        {"overflow": "spill"},
        {"single_active_consumer": 1},
        {"dead_letter_exchange": 1},
        {"dead_letter_routing_key": "without an exchange"},
        {"queue_mode": "eager"},
        {"queue_version": 3},
        {"queue_type": "unheard-of"},
        {"queue_leader_locator": "nowhere"},
        {"dead_letter_strategy": "at-least-once"},
        {"quorum_initial_group_size": 1},
        {"max_age": "1D"},
        {**QUORUM, "max_priority": 5},
        {**QUORUM, "queue_mode": "lazy"},
        {**QUORUM, "dead_letter_strategy": "twice"},
        {**QUORUM, "quorum_initial_group_size": 0},
        {**QUORUM, "max_in_memory_length": -1},
        {**QUORUM, "max_in_memory_bytes": "many"},
    ],
    ids=str,
)
def test_refused(mq: Broker, arguments: dict[str, object]) -> None:
    with mq.channel_error(406) as channel:
        channel.queue_declare(mq.name(), durable=True, arguments=x_arguments(arguments))


@pytest.mark.parametrize(
    "arguments",
    [
        {"message_ttl": TEN_YEARS, "expires": TEN_YEARS},
        {"max_priority": 0},
        {"max_priority": 255},
        {"queue_leader_locator": "random"},
        {**QUORUM, "queue_leader_locator": "least-leaders"},
        {"queue_type": "undefined"},
        {"queue_mode": "lazy", "queue_version": 2, "queue_leader_locator": "balanced"},
        {"queue_master_locator": "min-masters", "ha_policy": "all"},
        {**QUORUM, "delivery_limit": -1, "quorum_initial_group_size": 3, "max_in_memory_length": 0},
        {**QUORUM, "dead_letter_exchange": "", "dead_letter_strategy": "at-least-once", "overflow": "reject-publish"},
    ],
    ids=str,
)
def test_accepted(mq: Broker, arguments: dict[str, object]) -> None:
    q = mq.queue(durable=True, **arguments)
    mq.publish(q, "job")
    mq.expect_contents(q, "job")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {"message_ttl": 1000}),
        ({}, {"expires": 60_000}),
        ({}, {"max_length": 1}),
        ({}, {"max_length_bytes": 1}),
        ({}, {"max_priority": 1}),
        ({}, {"overflow": "drop-head"}),
        ({}, {"single_active_consumer": False}),
        ({}, {"queue_mode": "lazy"}),
        ({}, {"dead_letter_exchange": ""}),
        ({"dead_letter_exchange": ""}, {"dead_letter_exchange": "", "dead_letter_routing_key": "dead"}),
        ({}, QUORUM),
        (QUORUM, {**QUORUM, "delivery_limit": 20}),
    ],
    ids=str,
)
def test_compared(mq: Broker, one: dict[str, object], other: dict[str, object]) -> None:
    for first, second in ((one, other), (other, one)):
        q = mq.queue(durable=True, **first)
        with mq.channel_error(406) as channel:
            channel.queue_declare(q, durable=True, arguments=x_arguments(second))


@pytest.mark.parametrize(
    "arguments", [{"queue_type": "classic"}, {"unknown": 1}, {"consumer_timeout": 60_000}], ids=str
)
def test_not_compared(mq: Broker, arguments: dict[str, object]) -> None:
    for first, second in (({}, arguments), (arguments, {})):
        q = mq.queue(**first)
        mq.publish(q, "job")
        mq.expect_contents(mq.queue(q, **second), "job")


def test_integers_of_every_width_are_equivalent(mq: Broker) -> None:
    q, wire = mq.queue(max_length=7), mq.wire()
    declare = struct.pack(">HHHB", 50, 10, 0, len(q)) + q.encode() + b"\0"
    for kind, layout in zip("bBsuIil", "bBhHiIq", strict=True):
        seven = kind.encode() + struct.pack(f">{layout}", 7)
        wire.write(frame(METHOD, 1, declare + table({"x-max-length": seven})))
        wire.expect(Queue.DeclareOk)


def test_durable_is_ignored_on_an_exclusive_queue(mq: Broker) -> None:
    q = mq.queue(exclusive=True, durable=True)
    assert mq.admin.queue_declare(q, exclusive=True, durable=False).method.queue == q


def test_exclusive_flag_that_differs_is_405(mq: Broker) -> None:
    for exclusive in (True, False):
        q = mq.queue(exclusive=exclusive)
        with mq.channel_error(405) as channel:
            channel.queue_declare(q, exclusive=not exclusive)


@pytest.mark.parametrize("arguments", [{"priority": "high"}, {"stream_offset": "first"}], ids=str)
def test_refused_on_a_consumer(mq: Broker, arguments: dict[str, object]) -> None:
    with mq.channel_error(406) as channel:
        mq.consume(mq.queue(), channel, **arguments)
