"""What the daemon costs when idle, and whether its phases account for all of its time."""

import asyncio
import time
from pathlib import Path
from typing import Callable

from bench import client, content, scrape, wrk
from bench.configs import OURS, Setup
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.workload import Workload

IDLE_CPU = "core used, %"
GAP_IDLE = "idle: gap to wall time, %"
GAP_LOADED = "loaded: gap to wall time, %"


class OursAlone(Workload):
    servers = (OURS,)

    def prepare(self, folder: Path) -> None:
        self.root = folder
        self.path = content.write_file(folder, "/small.html", content.KIB)


class Idle(OursAlone):
    name = "idle"
    summary = "no requests, with one file in the cache"

    def measure(self, server: str) -> Figures:
        with Server(server, Setup(self.root)) as running:
            asyncio.run(client.check_files(running.port, self.root, [self.path]))
            began, before = time.monotonic(), running.cpu_use().seconds
            time.sleep(self.seconds)
            return {
                IDLE_CPU: 100 * (running.cpu_use().seconds - before) / (time.monotonic() - began)
            }

    def judge(self, results: Results) -> list[Finding]:
        return [Finding("core used", results.median(OURS, IDLE_CPU), "%", at_most=0.5)]


def phase_shares(server: Server, during: Callable[[], object]) -> dict[str, float]:
    """Each phase's time, in percent of the wall time that `during` takes."""
    before = scrape.Scrape.take(server.place.admin_port)
    during()
    after = scrape.Scrape.take(server.place.admin_port)
    sums = scrape.increase(before, after, "loopserve_loop_phase_duration_seconds_sum", "phase")
    return {phase: 100 * seconds / (after.at - before.at) for phase, seconds in sums.items()}


class Phases(OursAlone):
    name = "phases"
    summary = "the sum of the phases' durations against wall time, idle and under load"

    def measure(self, server: str) -> Figures:
        writes = [client.request(self.path)]
        with Server(server, Setup(self.root)) as running:
            asyncio.run(client.check_files(running.port, self.root, [self.path]))
            idle = phase_shares(running, lambda: time.sleep(self.seconds))
            loaded = phase_shares(running, lambda: wrk.run(running.port, writes, self.seconds))
        return {
            GAP_IDLE: abs(100 - sum(idle.values())),
            GAP_LOADED: abs(100 - sum(loaded.values())),
            **{f"{phase}, %": share for phase, share in loaded.items()},
        }

    def judge(self, results: Results) -> list[Finding]:
        return [
            Finding("largest gap when idle", results.worst(OURS, GAP_IDLE), "%", at_most=1),
            Finding("largest gap under load", results.worst(OURS, GAP_LOADED), "%", at_most=1),
        ]
