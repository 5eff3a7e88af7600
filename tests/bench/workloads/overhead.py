"""What the instruments cost, against a build without them."""

import subprocess
from pathlib import Path

from bench import loop, processes
from bench.configs import BARE, BARE_BUILD, BUILD, OURS, REPOSITORY
from bench.errors import BenchError
from bench.report import Figures, Finding, Results
from bench.workloads.cpu import CPU, OneSmallFile

# In the other kinds a callback's cost is lost in the noise of memory and threads.
JUDGED_KINDS = ("immediates", "turns")


def build_bare() -> None:
    configure = ["cmake", "-S", str(REPOSITORY), "--preset=release", "-B", str(BARE_BUILD)]
    configure += ["-DLOOPSERVE_INSTRUMENTS=OFF", "-DLOOPSERVE_BUILD_TESTS=ON"]
    build = ["cmake", "--build", str(BARE_BUILD), f"--parallel={len(processes.CORES)}"]
    build += ["--target", "loopserve", "bench_loop_ours"]
    for command in (configure, build):
        run = subprocess.run(processes.on_all_cores(command), capture_output=True, text=True)
        if run.returncode != 0:
            raise BenchError(
                f"cannot build without instruments: {(run.stdout + run.stderr)[-2000:]}"
            )


def added_nanoseconds(results: Results, kind: str) -> float | None:
    ours, bare = (results.median(server, loop.column(kind)) for server in (OURS, BARE))
    return None if ours is None or bare is None else ours - bare


class Instruments(OneSmallFile):
    name = "instruments"
    summary = "one 1 KiB file, and a million callbacks, with the instruments and without"
    section = "other"
    servers = (OURS, BARE)
    # The difference sought is smaller than that between two runs.
    rounds = 9

    def prepare(self, folder: Path) -> None:
        build_bare()
        super().prepare(folder)

    def measure(self, server: str) -> Figures:
        program = (BUILD if server == OURS else BARE_BUILD) / "tests/bench/loop/bench_loop_ours"
        return {CPU: super().measure(server)[CPU], **loop.time_callbacks([str(program)])}

    def judge(self, results: Results) -> list[Finding]:
        ratio = results.advantage(BARE, [OURS], CPU)
        share = None if ratio is None else 100 * (ratio - 1)
        return [Finding("added CPU per request", share, "%", at_most=3)] + [
            Finding(
                f"{kind}, added to each",
                added_nanoseconds(results, kind),
                " ns",
                at_most=50 if kind in JUDGED_KINDS else None,
            )
            for kind in loop.KINDS
        ]
