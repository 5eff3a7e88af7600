"""Load from bench_load, on the core that the harness runs on. load.cpp describes it."""

import json
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bench.configs import BUILD
from bench.errors import BenchError

LONGEST_PASS_SECONDS = 120


@dataclass(frozen=True)
class Lane:
    requests: list[bytes]
    connections: int
    pace: Literal["busy", "once"] | float = "busy"


@dataclass(frozen=True)
class Tally:
    """What a lane saw. The bytes and the latencies, in seconds, are of statuses below 400."""

    seconds: float
    paused: float
    unsent: int
    broken: int
    body_bytes: int
    p50: float
    p99: float
    p99_since_sent: float
    statuses: dict[str, int]

    @property
    def replies(self) -> int:
        return sum(self.statuses.values())

    def count(self, status: int) -> int:
        return self.statuses.get(str(status), 0)

    def expect(self, *statuses: int, broken: bool = False) -> "Tally":
        others = self.replies - sum(map(self.count, statuses))
        if others or not self.replies or (self.broken and not broken):
            raise BenchError(f"statuses {self.statuses}, and {self.broken} broken connections")
        return self

    def expect_bodies(self, size: int) -> None:
        if self.body_bytes != self.count(200) * size:
            raise BenchError(f"{self.count(200)} bodies of {size} came to {self.body_bytes} bytes")


class Client:
    """Connects when entered, and keeps its connections from one run to the next."""

    def __init__(self, port: int, *lanes: Lane) -> None:
        self._lanes = lanes
        self._folder = tempfile.TemporaryDirectory(prefix="bench-requests-")
        command = [str(BUILD / "tests/bench/bench_load"), str(port)]
        for index, lane in enumerate(lanes):
            file = Path(self._folder.name, str(index))
            file.write_bytes(b"\0".join(lane.requests))
            command += [str(file), str(lane.connections), str(lane.pace)]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def __enter__(self) -> "Client":
        try:
            self._read_line()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()
        self._folder.cleanup()

    def run(self, seconds: float) -> list[Tally]:
        print(seconds, file=self._process.stdin, flush=True)
        return [Tally(**json.loads(self._read_line())) for _ in self._lanes]

    def _read_line(self) -> str:
        assert self._process.stdout is not None and self._process.stderr is not None
        if not (line := self._process.stdout.readline()):
            raise BenchError(f"bench_load failed: {self._process.stderr.read().strip()}")
        return str(line)


def run(port: int, lane: Lane, seconds: float = LONGEST_PASS_SECONDS) -> Tally:
    with Client(port, lane) as client:
        return client.run(seconds)[0]
