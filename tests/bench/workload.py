"""What a workload is, and how its rounds are run."""

import asyncio
import os
import sys
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Sequence

from bench import trees
from bench.errors import BenchError
from bench.report import Figures, Finding, Results


class Workload(ABC):
    name: str
    summary: str
    servers: Sequence[str]
    # The table of docs/benchmarks.md that has its row.
    section = "other"
    seconds = 5
    rounds = 3
    # False if a run does a fixed amount of work, whatever `seconds` is.
    timed = True

    @abstractmethod
    def prepare(self, folder: Path) -> None:
        """Writes or chooses the files to serve. `seconds` and `servers` are final by now."""

    @abstractmethod
    def measure(self, server: str) -> Figures:
        """One run, on a server started for it."""

    @abstractmethod
    def judge(self, results: Results) -> list[Finding]:
        """Ratios and targets."""

    def runs(self) -> str:
        return f"{self.rounds} × {self.seconds} s" if self.timed else f"{self.rounds} × 1 pass"


def run_rounds(workload: Workload) -> Results:
    servers = list(workload.servers)
    results = Results({server: [] for server in servers})
    with tempfile.TemporaryDirectory(prefix="bench-files-") as folder:
        # Started by root, nginx and h2o serve as another user.
        os.chmod(folder, 0o755)
        workload.prepare(Path(folder))
        if os.listdir(folder):
            trees.settle()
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
