"""Worker processes for the tests, and waiting for what they do."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

PATIENCE = 60  # Seconds to wait for something that must happen.


class Worker:
    """Python with these arguments, in a process group of its own that dies with the `with` block."""

    def __init__(self, *arguments: str, **environment: str) -> None:
        self.process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=Path(__file__).parent,
            env=os.environ | environment,
            process_group=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def record(log: str, line: object) -> None:
    """Appends a line to a file, which is how a worker tells the test what it did."""
    with open(log, "a") as file:
        print(line, file=file)


def recorded(log: Path) -> list[str]:
    return log.read_text().splitlines() if log.exists() else []
