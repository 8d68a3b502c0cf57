"""The methods and flags that few clients use."""

import pytest
from pika.spec import Access, Basic, Channel, Confirm, Connection, Exchange, Queue

from harness import Broker
from wire import HEARTBEAT, frame, method_frame, publish_frames

pytestmark = pytest.mark.routing


def test_flow_can_be_switched_on_but_not_off(mq: Broker) -> None:
    wire = mq.wire()
    assert wire.call(Channel.Flow(active=True), Channel.FlowOk).active
    wire.send(Channel.Flow(active=False))
    wire.expect_connection_error(540)


def test_access_request_is_granted(mq: Broker) -> None:
    assert mq.wire().call(Access.Request(), Access.RequestOk).ticket == 1


def test_immediate_is_not_implemented(mq: Broker) -> None:
    wire = mq.wire()
    wire.write(publish_frames(mq.queue(), b"job", immediate=True))
    close = wire.expect_connection_error(540)
    assert (close.class_id, close.method_id) == (60, 40)


def test_recover_async_requeues_without_a_reply(mq: Broker) -> None:
    q, wire = mq.queue(), mq.wire()
    mq.publish(q, "job")
    wire.send(Basic.Get(queue=q))
    wire.expect_message(Basic.GetOk, b"job")
    wire.send(Basic.RecoverAsync(requeue=True))
    wire.send(Basic.Get(queue=q))
    assert wire.expect_message(Basic.GetOk, b"job").redelivered
    wire.send(Basic.RecoverAsync(requeue=False))
    wire.expect_connection_error(540)


def test_update_secret_is_accepted_whatever_the_secret(mq: Broker) -> None:
    wire = mq.wire()
    for secret in (wire.params.credentials.password, "new secret"):
        wire.call(Connection.UpdateSecret(secret, "renewed"), Connection.UpdateSecretOk, 0)
    wire.call(Basic.Qos(), Basic.QosOk)


def test_opening_an_open_channel_is_504(mq: Broker) -> None:
    wire = mq.wire()
    wire.send(Channel.Open())
    wire.expect_connection_error(504)


def test_channel_max_limits_how_many_channels_are_open_not_their_numbers(mq: Broker) -> None:
    wire = mq.wire(channel_max=2)
    wire.call(Channel.Open(), Channel.OpenOk, channel=5000)
    wire.send(Channel.Open(), channel=2)
    wire.expect_connection_error(530)


def test_method_that_only_a_broker_sends_is_503(mq: Broker) -> None:
    wire = mq.wire()
    wire.send(Basic.QosOk())
    wire.expect_connection_error(503)


def test_heartbeat_on_a_channel_is_505(mq: Broker) -> None:
    wire = mq.wire()
    wire.write(frame(HEARTBEAT, 1, b""))
    wire.expect_connection_error(505)


def test_crossing_channel_closes_are_both_answered(mq: Broker) -> None:
    wire = mq.wire()
    wire.call(Basic.Get(queue=mq.name()), Channel.Close)
    wire.call(Channel.Close(0, "", 0, 0), Channel.CloseOk)
    wire.send(Channel.CloseOk())
    wire.call(Channel.Open(), Channel.OpenOk, channel=2)


def test_ack_and_publish_right_behind_a_channel_close_are_discarded(mq: Broker) -> None:
    q, wire = mq.queue(), mq.wire()
    mq.publish(q, "held")
    wire.send(Basic.Get(queue=q))
    wire.expect_message(Basic.GetOk, b"held")
    wire.write(method_frame(Channel.Close(200, "", 0, 0)) + method_frame(Basic.Ack(1)) + publish_frames(q, b"late"))
    wire.expect(Channel.CloseOk)
    wire.call(Channel.Open(), Channel.OpenOk, channel=2)
    mq.expect_contents(q, "held")


def test_ack_after_the_close_is_answered_is_504(mq: Broker) -> None:
    wire = mq.wire()
    wire.call(Channel.Close(200, "", 0, 0), Channel.CloseOk)
    wire.send(Basic.Ack(1))
    close = wire.expect_connection_error(504)
    assert (close.class_id, close.method_id) == (60, 80)


def test_nowait_methods_take_effect_in_silence(mq: Broker) -> None:
    q, front, back, wire = mq.name(), mq.exchange_name(), mq.exchange_name(), mq.wire()
    wire.send(Exchange.Declare(exchange=front, type="fanout", nowait=True))
    wire.send(Exchange.Declare(exchange=back, type="fanout", nowait=True))
    wire.send(Exchange.Bind(destination=back, source=front, nowait=True))
    wire.send(Queue.Declare(queue=q, nowait=True))
    wire.send(Queue.Bind(queue=q, exchange=back, nowait=True))
    wire.send(Confirm.Select(nowait=True))
    wire.write(publish_frames("", b"purged", exchange=front))
    wire.expect(Basic.Ack)
    assert wire.call(Queue.Declare(queue=q, passive=True), Queue.DeclareOk).message_count == 1

    wire.send(Queue.Purge(queue=q, nowait=True))
    wire.send(Basic.Consume(queue=q, consumer_tag="silent", nowait=True))
    status = wire.call(Queue.Declare(queue=q, passive=True), Queue.DeclareOk)
    assert (status.message_count, status.consumer_count) == (0, 1)

    wire.send(Basic.Cancel("silent", nowait=True))
    wire.send(Exchange.Unbind(destination=back, source=front, nowait=True))
    wire.send(Exchange.Delete(exchange=back, if_unused=False, nowait=True))
    wire.send(Queue.Delete(queue=q, if_unused=True, nowait=True))
    wire.call(Basic.Qos(), Basic.QosOk)
    assert not mq.exists(q)


def test_failed_nowait_method_still_closes_the_channel(mq: Broker) -> None:
    bind = Queue.Bind(queue=mq.name(), exchange="amq.direct", nowait=True)
    assert mq.wire().call(bind, Channel.Close).reply_code == 404


def test_cancelling_an_unknown_consumer_succeeds(mq: Broker) -> None:
    assert mq.wire().call(Basic.Cancel("nobody"), Basic.CancelOk).consumer_tag == "nobody"


@pytest.mark.parametrize("durable", [False, True])
def test_delete_is_answered_before_the_channels_own_consumer_is_cancelled(mq: Broker, durable: bool) -> None:
    """py-amqp raises a cancel out of whichever call is waiting."""
    q, wire = mq.queue(durable=durable), mq.wire()
    wire.call(Basic.Consume(queue=q, consumer_tag="own"), Basic.ConsumeOk)
    wire.call(Queue.Delete(queue=q), Queue.DeleteOk)
    assert wire.expect(Basic.Cancel).consumer_tag == "own"


def test_client_that_did_not_ask_for_cancel_notifications_gets_none(mq: Broker) -> None:
    q, wire = mq.queue(), mq.wire(capabilities={})
    wire.call(Basic.Consume(queue=q), Basic.ConsumeOk)
    mq.admin.queue_delete(q)
    wire.call(Basic.Qos(), Basic.QosOk)


def test_selecting_confirms_again_keeps_the_numbering(mq: Broker) -> None:
    q, wire = mq.queue(), mq.wire()
    for number in (1, 2):
        wire.call(Confirm.Select(), Confirm.SelectOk)
        wire.write(publish_frames(q, b"job"))
        assert wire.expect(Basic.Ack).delivery_tag == number
