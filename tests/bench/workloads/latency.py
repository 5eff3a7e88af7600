"""How long single requests take: under load, alone, at start-up and on the admin port."""

import asyncio
import statistics
import time
from pathlib import Path
from typing import Callable, Sequence

from bench import client, lanes, trees, wrk
from bench.configs import OURS, Setup
from bench.content import KIB, MIB
from bench.errors import BenchError
from bench.lanes import Lane, Tally
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.workload import Workload
from bench.workloads.cpu import PEERS, RATE, WARM_UP_SECONDS

P50 = "p50, µs"
P99 = "p99, µs"
PAUSED = "client paused, %"
MOST_PAUSED = 0.001
MOST_TRIES = 5
SMALL = [client.request("/small.html")]


def latencies(tally: Tally) -> Figures:
    return {
        P99: 1e6 * tally.p99,
        P50: 1e6 * tally.p50,
        RATE: tally.replies / tally.seconds,
        PAUSED: 100 * tally.paused / tally.seconds,
    }


def undisturbed(run: Callable[[], list[Tally]]) -> list[Tally]:
    """Runs again while the client is kept off its core, which would make a p99 the machine's."""
    tries = [run()]
    while tries[-1][0].paused > MOST_PAUSED * tries[-1][0].seconds and len(tries) < MOST_TRIES:
        tries.append(run())
    return min(tries, key=lambda tallies: tallies[0].paused)


class LatencyWorkload(Workload):
    section = "latency"
    seconds = 1
    rounds = 7
    servers: Sequence[str] = (OURS, "nginx", "h2o", "lighttpd")

    def prepare(self, folder: Path) -> None:
        self.tree = trees.small_and_large()

    def load(self, server: str, seconds: float, small: Lane, *others: Lane) -> list[Tally]:
        with Server(server, Setup(self.tree.root)) as running:
            paths = self.tree.paths if others else ["/small.html"]
            asyncio.run(client.check_files(running.port, self.tree.root, paths))
            with lanes.Client(running.port, small, *others) as load:
                load.run(WARM_UP_SECONDS)
                tallies = undisturbed(lambda: [tally.expect(200) for tally in load.run(seconds)])
        tallies[0].expect_bodies(KIB)
        return tallies

    def judge(self, results: Results) -> list[Finding]:
        return [results.against_best(OURS, PEERS, P99, "p99", 1)]


class HalfRate(LatencyWorkload):
    name = "half-rate"
    summary = "one 1 KiB file, at a fixed rate of half the fastest server's peak"

    def prepare(self, folder: Path) -> None:
        super().prepare(folder)
        peaks = (self.load(server, 0.5, Lane(SMALL, wrk.CONNECTIONS))[0] for server in self.servers)
        self.rate = max(peak.replies / peak.seconds for peak in peaks) / 2

    def measure(self, server: str) -> Figures:
        [tally] = self.load(server, self.seconds, Lane(SMALL, wrk.CONNECTIONS, self.rate))
        return latencies(tally)

    def judge(self, results: Results) -> list[Finding]:
        return [*super().judge(results), Finding("the rate", results.median(OURS, RATE), "/s")]


class OneConnection(LatencyWorkload):
    name = "one-connection"
    summary = "one 1 KiB file, asked for again and again on one connection"

    def measure(self, server: str) -> Figures:
        return latencies(self.load(server, self.seconds, Lane(SMALL, 1))[0])


class BesideDownloads(LatencyWorkload):
    name = "beside-downloads"
    summary = "one 1 KiB file 2,000 times a second, while 8 clients download a 16 MiB file"
    servers = (OURS, "nginx-sendfile", "nginx-sliced", "h2o", "lighttpd")
    downloads = "downloads, MiB a second"

    def measure(self, server: str) -> Figures:
        both = Lane(SMALL, 16, 2000), Lane([client.request("/large.bin")], 8)
        small, large = self.load(server, self.seconds, *both)
        large.expect_bodies(16 * MIB)
        return {**latencies(small), self.downloads: large.body_bytes / large.seconds / MIB}

    def judge(self, results: Results) -> list[Finding]:
        ratio = results.against_best(OURS, ["nginx-sendfile", "nginx-sliced"], P99, "p99", 2)
        rivals = [ratio.rival] if ratio.rival else []
        speed = results.advantage(OURS, rivals, self.downloads, more_is_better=True)
        return [ratio, Finding("our downloads' throughput over that peer's", speed, "x")]


class Startup(Workload):
    name = "startup"
    summary = "from exec to the first 200, ten times each with 2 files and with 200,000"
    section = "limits"
    servers = (OURS,)
    timed = False

    def prepare(self, folder: Path) -> None:
        self.roots = {
            "2 files": trees.small_and_large().root,
            "200,000 files": trees.many_files().root,
        }

    def time_one(self, root: Path) -> float:
        async def ask(server: Server) -> float:
            reply = await client.fetch(server.port, "/small.html")
            took = time.perf_counter() - server.started_at
            client.expect_file(reply, root, "/small.html")
            return took

        with Server(OURS, Setup(root)) as running:
            return asyncio.run(ask(running))

    def measure(self, server: str) -> Figures:
        figures = {}
        for name, root in self.roots.items():
            times = [1000 * self.time_one(root) for _ in range(10)]
            figures[f"{name}, median ms"] = statistics.median(times)
            figures[f"{name}, slowest ms"] = max(times)
        return figures

    def judge(self, results: Results) -> list[Finding]:
        return [
            Finding(f"with {name}", results.median(OURS, f"{name}, median ms"), " ms", at_most=20)
            for name in self.roots
        ]


class Scrapes(Workload):
    name = "scrape"
    summary = "/metrics 100 times a second, after a burst of requests for the site"
    section = "limits"
    servers = (OURS,)

    def prepare(self, folder: Path) -> None:
        self.setup = Setup(trees.site().root)
        self.site = Lane(list(map(client.request, trees.site_requests()[:20_000])), 16)

    def measure(self, server: str) -> Figures:
        with Server(server, self.setup) as running:
            port = running.place.admin_port
            lanes.run(running.port, self.site, WARM_UP_SECONDS).expect(200)
            if b"loopserve_http_requests" not in asyncio.run(client.fetch(port, "/metrics")).body:
                raise BenchError("/metrics has no count of requests")
            scrapes = Lane([client.request("/metrics")], 1, 100)
            tally = lanes.run(port, scrapes, self.seconds).expect(200)
        size = tally.body_bytes / tally.replies / KIB
        return {P50: 1e6 * tally.p50, P99: 1e6 * tally.p99, "KiB a scrape": size}

    def judge(self, results: Results) -> list[Finding]:
        return [Finding("the median scrape", results.median(OURS, P50), " µs", at_most=1000)]
