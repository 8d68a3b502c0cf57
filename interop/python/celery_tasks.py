"""A Celery application that works from a queue of the type named by QUEUE_TYPE."""

import os
import time

from celery import Celery, Task

from processes import PATIENCE, record


def make_app(queue_type: str) -> Celery:
    app = Celery(broker=os.environ["AMQP_URL"], backend="rpc://")
    app.conf.update(
        broker_transport_options={"confirm_publish": True},
        task_acks_late=True,
        task_default_exchange_type="topic",
        task_default_queue=f"celery.{queue_type}",
        task_default_queue_type=queue_type,
        worker_prefetch_multiplier=1,
    )
    return app


app = make_app(os.environ.get("QUEUE_TYPE", "classic"))


@app.task(name="add")
def add(left: int, right: int) -> int:
    return left + right


@app.task(name="flaky", bind=True)
def flaky(task: Task, failures: int) -> int:
    """Fails so many times, then returns how often it was retried."""
    if task.request.retries < failures:
        raise task.retry(exc=ValueError("not yet"), countdown=0, max_retries=2)
    return int(task.request.retries)


@app.task(name="waiting_rooms", bind=True)
def waiting_rooms(task: Task) -> list[str]:
    """The queues in which the broker held this task back."""
    return [death["queue"] for death in task.request.get("x-death", [])]


@app.task(name="hang_at_first", bind=True)
def hang_at_first(task: Task, log: str) -> str:
    record(log, "started")
    if not task.request.delivery_info["redelivered"]:
        time.sleep(PATIENCE)
    return "finished"
