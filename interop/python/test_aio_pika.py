import asyncio
import os
from collections.abc import Awaitable, Callable

import aio_pika
import pytest
from aio_pika.abc import AbstractChannel
from aio_pika.exceptions import ChannelNotFoundEntity, PublishError
from aio_pika.patterns import RPC

from processes import PATIENCE


def with_channel(test: Callable[[AbstractChannel], Awaitable[None]]) -> Callable[[], None]:
    """Runs an async test on a channel of a new connection."""

    async def run() -> None:
        async with asyncio.timeout(PATIENCE), await aio_pika.connect_robust(os.environ["AMQP_URL"]) as connection:
            await test(await connection.channel(on_return_raises=True))

    return lambda: asyncio.run(run())


@with_channel
async def test_pipelined_confirms_and_an_iterating_consumer(channel: AbstractChannel) -> None:
    await channel.set_qos(prefetch_count=10)
    queue, bodies = await channel.declare_queue(exclusive=True), [b"%d" % n for n in range(200)]
    await asyncio.gather(*(channel.default_exchange.publish(aio_pika.Message(body), queue.name) for body in bodies))
    async with queue.iterator() as messages:
        for body in bodies:
            async with (await anext(messages)).process() as message:
                assert message.body == body


@with_channel
async def test_topic_routing_and_returns(channel: AbstractChannel) -> None:
    exchange = await channel.declare_exchange("aio-pika.events", aio_pika.ExchangeType.TOPIC, auto_delete=True)
    queue = await channel.declare_queue(exclusive=True)
    await queue.bind(exchange, "image.*")
    with pytest.raises(PublishError):
        await exchange.publish(aio_pika.Message(b"lost"), "video.new")
    headers = {"size": 1 << 40, "ratio": 0.5, "tags": ["a", {"b": None}]}
    await exchange.publish(aio_pika.Message(b"found", headers=headers), "image.new")
    message = await queue.get(no_ack=True)
    assert (message.body, message.headers) == (b"found", headers)


@with_channel
async def test_remote_procedure_call(channel: AbstractChannel) -> None:
    async def multiply(*, left: int, right: int) -> int:
        return left * right

    rpc = await RPC.create(channel)
    await rpc.register("aio-pika.multiply", multiply, auto_delete=True)
    assert await rpc.call("aio-pika.multiply", {"left": 6, "right": 7}) == 42
    await rpc.close()


@with_channel
async def test_robust_channel_recovers_from_an_error(channel: AbstractChannel) -> None:
    reopened = asyncio.Event()
    channel.reopen_callbacks.add(lambda *_: reopened.set())
    with pytest.raises(ChannelNotFoundEntity):
        await channel.get_queue("aio-pika.missing")
    await reopened.wait()
    assert (await channel.declare_queue(exclusive=True)).declaration_result.message_count == 0
