"""What a workload is, and how its rounds are run."""

import asyncio
import os
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Sequence

from bench.errors import BenchError
from bench.report import Figures, Finding, Results

# A careful server does not cache a file that was written a moment ago.
SETTLE_SECONDS = 3


class Workload(ABC):
    name: str
    summary: str
    servers: Sequence[str]
    seconds = 5
    rounds = 3

    @abstractmethod
    def prepare(self, folder: Path) -> None:
        """Writes the files to serve. `seconds` has its final value by now."""

    @abstractmethod
    def measure(self, server: str) -> Figures:
        """One run, on a server started for it."""

    @abstractmethod
    def judge(self, results: Results) -> list[Finding]:
        """Ratios and targets."""


def run_rounds(workload: Workload, servers: list[str]) -> Results:
    results = Results({server: [] for server in servers})
    with tempfile.TemporaryDirectory(prefix="bench-files-") as folder:
        # Started by root, nginx and h2o serve as another user.
        os.chmod(folder, 0o755)
        workload.prepare(Path(folder))
        os.sync()
        time.sleep(SETTLE_SECONDS)
        for round_index in range(workload.rounds):
            # Each round starts one further on, so that drift does not favour one server.
            first = round_index % len(servers)
            for server in servers[first:] + servers[:first]:
                print(f"{workload.name}: round {round_index + 1}: {server}", file=sys.stderr)
                try:
                    results.runs[server].append(workload.measure(server))
                except (BenchError, OSError, asyncio.IncompleteReadError) as error:
                    raise BenchError(f"{server}: {str(error) or repr(error)}") from error
    return results
