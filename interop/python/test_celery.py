import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from celery import Celery

from celery_tasks import make_app
from processes import PATIENCE, Worker, recorded, wait_until


def worker(queue_type: str) -> Worker:
    arguments = ["worker", "--concurrency=1", "--without-mingle", f"--hostname={queue_type}@interop"]
    return Worker("-m", "celery", "--app=celery_tasks", *arguments, QUEUE_TYPE=queue_type)


def call(app: Celery, name: str, *arguments: object, **options: object) -> object:
    return app.send_task(name, arguments, **options).get(timeout=PATIENCE)


@pytest.mark.parametrize("queue_type", ["classic", "quorum"], scope="class")
class TestWithOneWorker:
    @pytest.fixture(scope="class")
    @classmethod
    def app(cls, queue_type: str) -> Iterator[Celery]:
        with worker(queue_type), make_app(queue_type) as app:
            assert call(app, "add", 0, 0) == 0
            yield app

    def test_results_come_back(self, app: Celery) -> None:
        results = [app.send_task("add", (n, n)) for n in range(50)]
        assert [result.get(timeout=PATIENCE) for result in results] == list(range(0, 100, 2))

    def test_retries_end_in_success_or_in_the_error(self, app: Celery) -> None:
        assert call(app, "flaky", 2) == 2
        with pytest.raises(ValueError, match="not yet"):
            call(app, "flaky", 3)

    def test_countdown_is_held_by_the_broker_only_on_a_quorum_queue(self, app: Celery, queue_type: str) -> None:
        started = time.monotonic()
        rooms = call(app, "waiting_rooms", countdown=3)
        assert time.monotonic() - started >= 3
        assert rooms == {"classic": [], "quorum": ["celery_delayed_0", "celery_delayed_1"]}[queue_type]

    def test_inspect_ping(self, app: Celery, queue_type: str) -> None:
        name = f"{queue_type}@interop"
        assert app.control.inspect([name], timeout=PATIENCE).ping() == {name: {"ok": "pong"}}


def test_task_of_a_killed_worker_is_finished_by_the_next(tmp_path: Path) -> None:
    log = tmp_path / "log"
    with make_app("classic") as app:
        with worker("classic"):
            result = app.send_task("hang_at_first", (str(log),))
            wait_until(lambda: recorded(log))
        with worker("classic"):
            assert result.get(timeout=PATIENCE) == "finished"
    assert recorded(log) == ["started", "started"]
