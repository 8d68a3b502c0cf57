import pytest
from pika.spec import Basic, Queue

from harness import Broker

pytestmark = pytest.mark.routing


def test_empty_queue_name_means_the_last_one_declared_on_the_channel(mq: Broker) -> None:
    q, channel = mq.queue(), mq.channel()
    mq.publish(q, 1, 2)
    channel.queue_declare(q, passive=True)
    mq.queue()
    assert mq.get("", channel, auto_ack=True).body == b"1"
    assert channel.queue_purge("").method.message_count == 1
    mq.consume("", channel)
    assert mq.status(q).consumer_count == 1
    channel.queue_delete("")
    assert not mq.exists(q)


def test_empty_queue_name_is_404_before_any_declare(mq: Broker) -> None:
    for call in ("basic_get", "queue_purge", "queue_delete"):
        with mq.channel_error(404) as channel:
            getattr(channel, call)("")


def test_passive_declare_does_not_expand_the_empty_name(mq: Broker) -> None:
    with mq.channel_error(404) as channel:
        channel.queue_declare(mq.name())
        channel.queue_declare("", passive=True)


def test_binding_with_empty_name_and_key_uses_the_name_as_its_key(mq: Broker) -> None:
    q, exchange, wire = mq.name(), mq.exchange("direct"), mq.wire()
    wire.call(Queue.Declare(queue=q), Queue.DeclareOk)
    wire.call(Queue.Bind(exchange=exchange), Queue.BindOk)
    mq.publish("", "missed", exchange=exchange)
    mq.publish(q, "bound", exchange=exchange)
    wire.call(Queue.Unbind(exchange=exchange), Queue.UnbindOk)
    mq.publish(q, "unbound", exchange=exchange)
    mq.expect_contents(q, "bound")


def test_line_breaks_are_stripped_when_declaring_binding_and_deleting(mq: Broker) -> None:
    q, exchange = mq.name(), mq.exchange_name()
    assert mq.wire().call(Queue.Declare(queue=f"\n{q}\r\n"), Queue.DeclareOk).queue == q
    mq.admin.exchange_declare(f"{exchange}\n", "fanout")
    mq.admin.queue_bind(f"{q}\r", f"\r{exchange}", "")
    mq.publish("", "job", exchange=exchange)
    mq.expect_contents(q, "job")
    mq.admin.queue_delete(f"{q}\n")
    assert not mq.exists(q)


def test_line_breaks_are_kept_when_publishing_and_getting(mq: Broker) -> None:
    q = mq.queue()
    mq.publish(f"{q}\n", "lost")
    mq.expect_contents(q)
    with mq.channel_error(404) as channel:
        channel.basic_get(f"{q}\n")


def test_names_may_be_any_text_of_up_to_255_bytes(mq: Broker) -> None:
    q = f"{mq.name()} ü/漢'".encode().ljust(255, b"x").decode()
    mq.queue(q, exclusive=True)
    mq.publish(q, "job")
    assert mq.expect_contents(q, "job")[0].address == ("", q)


def test_error_about_the_longest_name_still_fits_its_frame(mq: Broker) -> None:
    with mq.channel_error(404) as channel:
        channel.basic_get(mq.name().ljust(255, "x"))


def test_invented_names_have_the_usual_prefixes_and_cannot_be_declared(mq: Broker) -> None:
    wire = mq.wire()
    q = wire.call(Queue.Declare(exclusive=True), Queue.DeclareOk).queue
    assert q.startswith("amq.gen-")
    assert wire.call(Basic.Consume(queue=q), Basic.ConsumeOk).consumer_tag.startswith("amq.ctag-")
    with mq.channel_error(403) as channel:
        channel.queue_declare(q, exclusive=True)


def test_standard_exchange_can_be_redeclared_but_not_deleted(mq: Broker) -> None:
    mq.admin.exchange_declare("amq.direct", "direct", durable=True)
    with mq.channel_error(403) as channel:
        channel.exchange_delete("amq.direct")


def test_default_exchange_refuses_even_a_passive_declare(mq: Broker) -> None:
    with mq.channel_error(403) as channel:
        channel.exchange_declare("", passive=True)
