"""Twice the load that a daemon with capped CPU can serve."""

import asyncio
from pathlib import Path

from bench import cgroup, client, lanes, trees
from bench.configs import OURS, Setup
from bench.content import MIB
from bench.lanes import Lane
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.workload import Workload
from bench.workloads.cpu import WARM_UP_SECONDS

CORES = 0.2
CONNECTIONS = 2000
PEAK_CONNECTIONS = (16, 128)
PEAK_SECONDS = 2

USEFUL = "200s, % of the peak"
BROKEN = "broken connections"


class Overload(Workload):
    name = "overload"
    summary = "one 1 KiB file at twice the peak of a fifth of a core, on 2,000 connections"
    section = "limits"
    servers = (OURS,)

    def prepare(self, folder: Path) -> None:
        self.tree, self.paths = trees.small_and_large(), ["/small.html"]

    def peak(self, port: int, lane: Lane) -> float:
        with lanes.Client(port, lane) as load:
            # This also spends the quota that the daemon had in hand.
            load.run(WARM_UP_SECONDS)
            tally = load.run(PEAK_SECONDS)[0].expect(200, 503)
        return tally.count(200) / tally.seconds

    def measure(self, server: str) -> Figures:
        requests = list(map(client.request, self.paths))
        with (
            cgroup.cpu_limit(CORES) as group,
            Server(server, Setup(self.tree.root, cgroup=group.folder)) as running,
        ):
            asyncio.run(client.check_files(running.port, self.tree.root, self.paths))
            peak = max(self.peak(running.port, Lane(requests, n)) for n in PEAK_CONNECTIONS)
            tally = lanes.run(running.port, Lane(requests, CONNECTIONS, 2 * peak), self.seconds)
        tally.expect(200, 503, broken=True).expect_bodies(self.tree.sizes[self.paths[0]])
        offered = tally.replies + tally.broken + tally.unsent
        return {
            "peak, requests a second": peak,
            # Over the time to the last reply, since downloads under way at the end are work done.
            USEFUL: 100 * tally.count(200) / tally.seconds / peak,
            "503s, % of the offer": 100 * tally.count(503) / offered,
            "never sent, % of the offer": 100 * tally.unsent / offered,
            BROKEN: tally.broken,
            "200s' p50, ms": 1000 * tally.p50,
            "200s' p99, ms": 1000 * tally.p99,
            "200s' p99 once sent, ms": 1000 * tally.p99_since_sent,
        }

    def judge(self, results: Results) -> list[Finding]:
        return [
            Finding("useful throughput over the peak", results.median(OURS, USEFUL), "%", 90),
            Finding(BROKEN, results.worst(OURS, BROKEN), "", at_most=0),
        ]


class CostlyOverload(Overload):
    name = "overload-costly"
    summary = "48 files of 1 MiB at twice the peak of a fifth of a core, on 2,000 connections"

    def prepare(self, folder: Path) -> None:
        self.tree = trees.alike(48, MIB)
        self.paths = self.tree.paths
