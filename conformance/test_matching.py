"""The corners of topic and headers matching, and of the CC and BCC headers."""

import pytest
from pika import BasicProperties
from pika.data import LongLong
from pika.exceptions import UnroutableError

from harness import Broker

pytestmark = pytest.mark.routing

KEYS = ["", ".", "a", "a.", ".a", "ab", "a*", "a.b", "a..b", "a.x.y.b"]
HEADERS = {
    "none": None,
    "one": {"a": 1},
    "wide": {"a": LongLong(1)},
    "text": {"a": "1"},
    "both": {"a": 1, "x-b": 2},
    "x": {"x-b": 2},
}


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("", [""]),
        ("#", KEYS),
        ("#.#", KEYS),
        ("*", ["a", "ab", "a*"]),
        ("*.#", KEYS[1:]),
        ("*.*", [".", "a.", ".a", "a.b"]),
        ("a.", ["a."]),
        ("a*", ["a*"]),
        ("a.*.b", ["a..b"]),
        ("a.#.b", ["a.b", "a..b", "a.x.y.b"]),
        ("#.a.#", ["a", "a.", ".a", "a.b", "a..b", "a.x.y.b"]),
    ],
)
def test_topic_pattern(mq: Broker, pattern: str, matches: list[str]) -> None:
    exchange = mq.exchange("topic")
    q = mq.bound_queue(exchange, pattern)
    for key in KEYS:
        mq.publish(key, key, exchange=exchange)
    mq.expect_contents(q, *matches)


@pytest.mark.parametrize(
    ("binding", "matches"),
    [
        ({}, list(HEADERS)),
        ({"x-match": "any"}, []),
        ({"a": 1}, ["one", "wide", "both"]),
        ({"a": None}, ["one", "wide", "text", "both"]),
        ({"x-match": "all", "a": 1, "x-b": 2}, ["one", "wide", "both"]),
        ({"x-match": "any", "a": "1", "x-b": 2}, ["text"]),
        ({"x-match": "all-with-x", "a": 1, "x-b": 2}, ["both"]),
        ({"x-match": "any-with-x", "a": "1", "x-b": 2}, ["text", "both", "x"]),
    ],
    ids=str,
)
def test_headers_binding(mq: Broker, binding: dict[str, object], matches: list[str]) -> None:
    exchange = mq.exchange("headers")
    q = mq.bound_queue(exchange, match=binding)
    for name, headers in HEADERS.items():
        mq.publish("ignored", name, exchange=exchange, headers=headers)
    mq.expect_contents(q, *matches)


@pytest.mark.parametrize("wanted", ["pdf", b"pdf"], ids=["string", "byte array"])
def test_byte_array_and_string_match_each_other(mq: Broker, wanted: str | bytes) -> None:
    exchange = mq.exchange("headers")
    q = mq.bound_queue(exchange, match={"format": wanted})
    for name, value in {"string": "pdf", "byte array": b"pdf", "other": b"png"}.items():
        mq.publish("ignored", name, exchange=exchange, headers={"format": value})
    mq.expect_contents(q, "string", "byte array")


@pytest.mark.parametrize("mode", ["some", 1])
def test_unknown_x_match_is_406(mq: Broker, mode: object) -> None:
    q, exchange = mq.queue(), mq.exchange("headers")
    with mq.channel_error(406) as channel:
        channel.queue_bind(q, exchange, arguments={"x-match": mode})


def test_cc_and_bcc_add_routing_keys_and_bcc_is_hidden(mq: Broker) -> None:
    to, cc, bcc = mq.queue(), mq.queue(), mq.queue()
    mq.publish(to, "job", headers={"CC": [cc, to, 7], "BCC": [bcc, cc]})
    for q in (to, cc, bcc):
        [copy] = mq.expect_contents(q, "job")
        assert (copy.address, copy.headers) == (("", to), {"CC": [cc, to, 7]})


@pytest.mark.parametrize("kind", ["direct", "topic"])
def test_cc_is_matched_against_bindings(mq: Broker, kind: str) -> None:
    exchange = mq.exchange(kind)
    q = mq.bound_queue(exchange, "copy")
    mq.publish("original", "job", exchange=exchange, headers={"CC": ["copy"]})
    assert mq.expect_contents(q, "job")[0].address == (exchange, "original")


@pytest.mark.parametrize("header", ["CC", "BCC"])
def test_cc_that_is_not_an_array_is_406(mq: Broker, header: str) -> None:
    with mq.channel_error(406) as channel:
        mq.publish(mq.queue(), "job", headers={header: "queue"}, channel=channel)


def test_returned_message_has_lost_its_bcc(mq: Broker) -> None:
    channel = mq.channel(confirm=True)
    with pytest.raises(UnroutableError) as refusal:
        channel.basic_publish("", mq.name(), b"job", BasicProperties(headers={"BCC": ["a"], "b": 1}), mandatory=True)
    assert refusal.value.messages[0].properties.headers == {"b": 1}
