import os
from pathlib import Path

import pika

from processes import Worker, recorded, wait_until

QUEUE = "killed-worker"


def test_worker_killed_with_a_full_window_loses_no_job(tmp_path: Path) -> None:
    log, jobs = tmp_path / "log", [str(n) for n in range(100)]
    with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
        channel = connection.channel()
        channel.queue_declare(QUEUE, durable=True)
        channel.confirm_delivery()
        for job in jobs:
            channel.basic_publish("", QUEUE, job)

        def ready() -> int:
            return channel.queue_declare(QUEUE, passive=True).method.message_count

        with Worker("pika_worker.py", QUEUE, str(log), "25"):
            wait_until(lambda: ready() == 65)  # 25 are done, and it holds 10.
        wait_until(lambda: ready() == 75)
        with Worker("pika_worker.py", QUEUE, str(log)):
            wait_until(lambda: len(recorded(log)) >= len(jobs))
        channel.queue_delete(QUEUE)
    assert recorded(log) == jobs
