"""A Dramatiq application."""

import os

import dramatiq
from dramatiq.brokers.rabbitmq import RabbitmqBroker

from processes import record

broker = RabbitmqBroker(url=os.environ["AMQP_URL"], confirm_delivery=True, max_priority=5)
dramatiq.set_broker(broker)


@dramatiq.actor(queue_name="dramatiq.notes")
def note(log: str, text: str) -> None:
    record(log, text)


@dramatiq.actor(queue_name="dramatiq.failures", max_retries=2, min_backoff=10, max_backoff=50)
def fail(log: str) -> None:
    record(log, "attempt")
    raise RuntimeError("this actor always fails")
