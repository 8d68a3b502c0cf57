"""Usage: pika_workers.py URL QUEUE PREFETCH SECONDS... Runs a worker for each job time until the queue is deleted."""

import sys
import time
from functools import partial
from multiprocessing import Pool

import pika


def work(url: str, queue: str, prefetch: int, seconds: float) -> None:
    with pika.BlockingConnection(pika.URLParameters(url)) as connection:
        channel = connection.channel()
        channel.basic_qos(prefetch_count=prefetch)
        for delivery, _, _ in channel.consume(queue):
            assert delivery and delivery.delivery_tag
            time.sleep(seconds)
            channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    url, queue, prefetch, *job_times = sys.argv[1:]
    with Pool(len(job_times)) as pool:
        pool.map(partial(work, url, queue, int(prefetch)), map(float, job_times), chunksize=1)
