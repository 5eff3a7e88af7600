"""A slow or hung mount: tests/support/fuse, whose main.cpp describes the commands."""

import subprocess
from pathlib import Path
from typing import Sequence

from bench.configs import BUILD
from bench.errors import BenchError

# As on NFS, the kernel keeps names, attributes and pages. A new mount starts with none of them.
CACHING = ["--attr-timeout", "60", "--entry-timeout", "60", "--keep-cache"]


class Volume:
    def __init__(self, backing: Path, mount_point: Path, flags: Sequence[str] = CACHING) -> None:
        mount_point.mkdir(parents=True, exist_ok=True)
        self._process = subprocess.Popen(
            [BUILD / "tests/support/fuse/fault_volume", backing, mount_point, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> "Volume":
        if self._read_line() != "ready":
            self.__exit__()
            raise BenchError("the FUSE volume did not mount; this workload needs root")
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def command(self, line: str) -> str:
        print(line, file=self._process.stdin, flush=True)
        status, _, rest = self._read_line().partition(" ")
        if status != "ok":
            raise BenchError(f"the FUSE volume refused {line!r}: {rest}")
        return rest

    def count(self, name: str) -> int:
        return int(dict(pair.split("=") for pair in self.command("counts").split())[name])

    def _read_line(self) -> str:
        assert self._process.stdout is not None
        return str(self._process.stdout.readline().strip())
