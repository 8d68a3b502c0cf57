"""The life cycle of exchanges and bindings."""

import pytest

from harness import Broker

pytestmark = pytest.mark.routing


def expect_exchange_gone(mq: Broker, exchange: str) -> None:
    with mq.channel_error(404) as channel:
        channel.exchange_declare(exchange, passive=True)


def test_removing_what_is_missing_succeeds(mq: Broker) -> None:
    q, exchange = mq.queue(), mq.exchange("direct")
    assert mq.admin.queue_delete(mq.name()).method.message_count == 0
    mq.admin.exchange_delete(mq.exchange_name())
    mq.admin.queue_unbind(q, exchange, "never bound")
    mq.admin.queue_unbind(mq.name(), exchange, "")
    mq.admin.queue_unbind(q, mq.exchange_name(), "")
    mq.admin.exchange_unbind(mq.exchange_name(), exchange)


def test_purging_or_binding_what_is_missing_is_404(mq: Broker) -> None:
    exchange = mq.exchange("direct")
    for action in (
        lambda channel: channel.queue_purge(mq.name()),
        lambda channel: channel.queue_bind(mq.name(), exchange),
        lambda channel: channel.exchange_bind(mq.exchange_name(), exchange),
        lambda channel: channel.exchange_bind(exchange, mq.exchange_name()),
    ):
        with mq.channel_error(404) as channel:
            action(channel)


def test_default_exchange_is_neither_end_of_a_binding(mq: Broker) -> None:
    for destination, source in (("", "amq.direct"), ("amq.direct", "")):
        with mq.channel_error(403) as channel:
            channel.exchange_bind(destination, source)


def test_exclusive_queue_takes_only_publishes_from_other_connections(mq: Broker) -> None:
    exchange, other = mq.exchange("direct"), mq.connect()
    q = mq.bound_queue(exchange, "key", exclusive=True)
    for action in (
        lambda channel: channel.queue_bind(q, exchange),
        lambda channel: channel.queue_unbind(q, exchange, "key"),
        lambda channel: channel.queue_purge(q),
        lambda channel: channel.queue_delete(q),
        lambda channel: channel.basic_get(q),
    ):
        with mq.channel_error(405, other.channel()) as channel:
            action(channel)
    mq.publish(q, "job", channel=other.channel())
    mq.expect_contents(q, "job")


def test_what_is_missing_counts_before_another_connections_lock(mq: Broker) -> None:
    q, other = mq.queue(exclusive=True), mq.connect()
    other.channel().queue_unbind(q, "amq.direct", "never bound")
    with mq.channel_error(404, other.channel()) as channel:
        channel.queue_bind(q, mq.exchange_name())


def test_binding_twice_needs_one_unbind_but_arguments_make_another_binding(mq: Broker) -> None:
    exchange = mq.exchange("direct")
    q = mq.bound_queue(exchange, "key", "key")
    mq.admin.queue_bind(q, exchange, "key", {"a": 1, "b": 2})
    mq.admin.queue_unbind(q, exchange, "key")
    mq.publish("key", "still bound", exchange=exchange)
    mq.admin.queue_unbind(q, exchange, "key", {"b": 2, "a": 1})
    mq.publish("key", "unbound", exchange=exchange)
    mq.expect_contents(q, "still bound")


def test_bindings_go_with_either_end(mq: Broker) -> None:
    exchange = mq.exchange("fanout")
    q = mq.bound_queue(exchange)
    mq.admin.queue_delete(q)
    mq.queue(q)
    mq.publish("", "new queue", exchange=exchange)
    mq.admin.queue_bind(q, exchange)
    mq.admin.exchange_delete(exchange)
    mq.admin.exchange_declare(exchange, "fanout")
    mq.publish("", "new exchange", exchange=exchange)
    mq.expect_contents(q)


def test_exchange_is_in_use_only_as_a_source(mq: Broker) -> None:
    source, destination = mq.exchange("fanout"), mq.exchange("fanout")
    mq.admin.exchange_bind(destination, source)
    with mq.channel_error(406) as channel:
        channel.exchange_delete(source, if_unused=True)
    mq.admin.exchange_delete(destination, if_unused=True)
    mq.admin.exchange_delete(source, if_unused=True)


def test_auto_delete_exchange_goes_with_its_last_binding(mq: Broker) -> None:
    exchange = mq.exchange("direct", auto_delete=True)
    mq.admin.queue_unbind(mq.queue(), exchange, "never bound")
    q = mq.bound_queue(exchange, "a", "b")
    mq.admin.queue_unbind(q, exchange, "a")
    mq.admin.exchange_declare(exchange, passive=True)
    mq.admin.queue_unbind(q, exchange, "b")
    expect_exchange_gone(mq, exchange)


def test_auto_deletion_spreads_upstream(mq: Broker) -> None:
    front, back = (mq.exchange("fanout", auto_delete=True) for _ in range(2))
    mq.admin.exchange_bind(back, front)
    mq.admin.queue_delete(mq.bound_queue(back))
    expect_exchange_gone(mq, back)
    expect_exchange_gone(mq, front)


def test_internal_exchange_takes_only_what_the_broker_routes_to_it(mq: Broker) -> None:
    front, internal = mq.exchange("fanout"), mq.exchange("fanout", internal=True)
    q, dying = mq.bound_queue(internal), mq.queue(max_length=0, dead_letter_exchange=internal)
    mq.admin.exchange_bind(internal, front)
    with mq.channel_error(403) as channel:
        channel.basic_publish(internal, "", b"refused")
    mq.publish("", "routed", exchange=front)
    mq.publish(dying, "dead")
    mq.expect_contents(q, "routed", "dead")


@pytest.mark.parametrize(
    "change",
    [{"durable": True}, {"auto_delete": True}, {"internal": True}, {"arguments": {"alternate-exchange": "other"}}],
    ids=str,
)
def test_inequivalent_exchange_redeclare_is_406(mq: Broker, change: dict[str, object]) -> None:
    exchange = mq.exchange("direct")
    mq.admin.exchange_declare(exchange, "direct", arguments={"x-unknown": 1})
    mq.admin.exchange_declare(exchange, "no such type", passive=True, **change)
    with mq.channel_error(406) as channel:
        channel.exchange_declare(exchange, "direct", **change)


def test_alternate_exchange_must_be_a_string(mq: Broker) -> None:
    with mq.channel_error(406) as channel:
        channel.exchange_declare(mq.exchange_name(), arguments={"alternate-exchange": 1})


def test_cycle_of_exchanges_delivers_once(mq: Broker) -> None:
    one, other = mq.exchange("fanout"), mq.exchange("fanout")
    for destination, source in ((one, other), (other, one), (one, one)):
        mq.admin.exchange_bind(destination, source)
    q = mq.bound_queue(one)
    mq.admin.queue_bind(q, other)
    mq.publish("", "job", exchange=one)
    mq.expect_contents(q, "job")


def test_alternate_exchange_is_passed_over_when_a_binding_matches_even_one_that_leads_nowhere(mq: Broker) -> None:
    alternate, dead_end = mq.exchange("fanout"), mq.exchange("fanout")
    exchange, q = mq.exchange("direct", arguments={"alternate-exchange": alternate}), mq.bound_queue(alternate)
    mq.admin.exchange_bind(dead_end, exchange, "matched")
    for key in ("matched", "unmatched"):
        mq.publish(key, key, exchange=exchange)
    mq.expect_contents(q, "unmatched")
