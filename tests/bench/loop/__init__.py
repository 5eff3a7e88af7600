"""A million callbacks on our loop, on libuv and on Node. workload.hpp describes the four kinds."""

import json
import subprocess
from pathlib import Path

from bench import configs, processes
from bench.errors import BenchError
from bench.report import Figures, Finding, Results
from bench.workload import Workload

KINDS = ("immediates", "turns", "timers", "pool")
PROGRAMS = configs.BUILD / "tests/bench/loop"
COMMANDS = {
    configs.OURS: [str(PROGRAMS / "bench_loop_ours")],
    "libuv": [str(PROGRAMS / "bench_loop_libuv")],
    "node": ["node", str(Path(__file__).with_name("node.js"))],
}


def column(kind: str) -> str:
    return f"{kind}, ns each"


def time_callbacks(program: list[str]) -> Figures:
    figures = {}
    for kind in KINDS:
        command = processes.on_all_cores([*program, kind])
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise BenchError(f"{kind}: {run.stderr.strip()}")
        result = json.loads(run.stdout)
        figures[column(kind)] = result["seconds"] / result["count"] * 1e9
    return figures


class Callbacks(Workload):
    name = "loop"
    summary = "a million immediates, turns, timers and pool round trips, on all cores"
    servers = list(COMMANDS)
    rounds = 5
    timed = False

    def prepare(self, folder: Path) -> None:
        """Nothing is served."""

    def measure(self, server: str) -> Figures:
        return time_callbacks(COMMANDS[server])

    def judge(self, results: Results) -> list[Finding]:
        return [
            Finding(
                f"{kind}, rate against {rival}",
                results.advantage(configs.OURS, [rival], column(kind)),
                "x",
                at_least=1 if rival == "libuv" else None,
            )
            for rival in ("libuv", "node")
            for kind in KINDS
        ]
