"""What dead-lettering writes into a message, in detail."""

import time

import pytest

from harness import Broker

pytestmark = pytest.mark.routing


def test_fields_come_in_this_order_and_any_death_removes_the_expiration(mq: Broker) -> None:
    q, dead = mq.queue_with_dead_letters()
    mq.publish(q, "job", expiration="60000")
    mq.get(q).reject(requeue=False)
    [letter] = mq.expect_contents(dead, "job")
    fields = ["original-expiration", "count", "reason", "queue", "time", "exchange", "routing-keys"]
    assert (list(letter.headers["x-death"][0]), letter.props.expiration) == (fields, None)


def test_repeated_death_changes_only_the_count(mq: Broker) -> None:
    dlx = mq.exchange("fanout")
    q = mq.bound_queue(dlx, dead_letter_exchange=dlx, dead_letter_routing_key="changed")
    worker = mq.consume(q)
    mq.publish(q, "job")
    worker.expect_one("job").reject(requeue=False)
    once = worker.expect_one("job")
    time.sleep(1.05)  # The time field counts seconds.
    once.reject(requeue=False)
    twice = worker.expect_one("job")
    assert twice.headers["x-death"] == [{**once.headers["x-death"][0], "count": 2}]
    assert (twice.headers["x-first-death-exchange"], twice.headers["x-last-death-exchange"]) == ("", dlx)


def test_republished_history_is_carried_but_starts_again_at_the_next_death(mq: Broker) -> None:
    first, dead = mq.queue_with_dead_letters()
    second = mq.queue(dead_letter_exchange="", dead_letter_routing_key=dead)
    mq.publish(first, "job")
    mq.get(first).reject(requeue=False)
    history = mq.expect_contents(dead, "job")[0].headers
    mq.publish(second, "job", headers=history)
    republished = mq.get(second)
    assert republished.headers == history
    republished.reject(requeue=False)
    [letter] = mq.expect_contents(dead, "job")
    assert (letter.deaths, letter.headers["x-first-death-queue"]) == ([(second, "rejected", 1)], second)


@pytest.mark.parametrize("forged", ["text", [1, {"queue": 2}]], ids=str)
def test_malformed_history_is_replaced(mq: Broker, forged: object) -> None:
    q, dead = mq.queue_with_dead_letters(message_ttl=0)
    mq.publish(q, "job", headers={"x-death": forged})
    assert mq.expect_contents(dead, "job")[0].deaths == [(q, "expired", 1)]


def test_dead_letter_follows_cc_and_bcc_but_records_only_cc(mq: Broker) -> None:
    dlx = mq.exchange("direct")
    q = mq.queue(message_ttl=0, dead_letter_exchange=dlx)
    copies = [mq.bound_queue(dlx, key) for key in (q, "open", "blind")]
    mq.publish(q, "job", headers={"CC": ["open"], "BCC": ["blind"]})
    for copy in copies:
        headers = mq.expect_contents(copy, "job")[0].headers
        assert headers["x-death"][0]["routing-keys"] == [q, "open"]
        assert "BCC" not in headers


def test_dead_letter_key_overrides_cc(mq: Broker) -> None:
    dlx = mq.exchange("direct")
    q = mq.queue(message_ttl=0, dead_letter_exchange=dlx, dead_letter_routing_key="dead")
    dead, copy = mq.bound_queue(dlx, "dead"), mq.bound_queue(dlx, "open")
    mq.publish(q, "job", headers={"CC": ["open"]})
    assert mq.expect_contents(dead, "job")[0].headers["CC"] == ["open"]
    mq.expect_contents(copy)


def test_headers_exchange_can_route_by_the_reason(mq: Broker) -> None:
    dlx = mq.exchange("headers")
    q = mq.queue(max_length=1, dead_letter_exchange=dlx)
    dead = mq.bound_queue(dlx, match={"x-match": "all-with-x", "x-first-death-reason": "rejected"})
    mq.bound_queue(dlx)
    mq.publish(q, "pushed out", "rejected")
    mq.get(q).reject(requeue=False)
    mq.expect_contents(dead, "rejected")
