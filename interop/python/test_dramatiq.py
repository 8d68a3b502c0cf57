from collections.abc import Iterator
from pathlib import Path

import pytest

from dramatiq_actors import broker, fail, note
from processes import Worker, recorded, wait_until


@pytest.fixture(scope="module", autouse=True)
def worker() -> Iterator[None]:
    with Worker("-m", "dramatiq", "dramatiq_actors", "--processes=1", "--threads=2"):
        yield
    broker.flush_all()
    broker.close()


def test_every_message_is_processed_once(tmp_path: Path) -> None:
    log, texts = tmp_path / "log", [f"{n:03}" for n in range(100)]
    for text in texts:
        note.send(str(log), text)
    wait_until(lambda: len(recorded(log)) >= len(texts))
    assert sorted(recorded(log)) == texts


def test_delayed_message_is_overtaken(tmp_path: Path) -> None:
    log = tmp_path / "log"
    note.send_with_options(args=(str(log), "later"), delay=2000)
    note.send_with_options(args=(str(log), "now"), broker_priority=5)
    wait_until(lambda: len(recorded(log)) >= 2)
    assert recorded(log) == ["now", "later"]


def test_failing_message_is_retried_and_then_dead_lettered(tmp_path: Path) -> None:
    log = tmp_path / "log"
    fail.send(str(log))
    wait_until(lambda: broker.get_queue_message_counts(fail.queue_name) == (0, 0, 1))
    assert recorded(log) == ["attempt"] * 3
