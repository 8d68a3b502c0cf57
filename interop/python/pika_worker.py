"""Usage: pika_worker.py QUEUE LOG [JOBS]. Records and acks each job; hangs after JOBS of them."""

import os
import sys
import time

import pika

from processes import PATIENCE, record


def work(queue: str, log: str, jobs: int | None) -> None:
    channel = pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])).channel()
    channel.basic_qos(prefetch_count=10)
    for done, (delivery, _, body) in enumerate(channel.consume(queue)):
        assert delivery and delivery.delivery_tag and body
        if done == jobs:
            time.sleep(PATIENCE)
        record(log, body.decode())
        channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    work(sys.argv[1], sys.argv[2], int(sys.argv[3]) if sys.argv[3:] else None)
