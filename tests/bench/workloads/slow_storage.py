"""Whether clients of slow storage hold up the client of a hot file."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import client, content, wrk
from bench.configs import OURS, Setup
from bench.content import KIB
from bench.report import Figures, Finding, Results, percentile
from bench.server import Server
from bench.volume import Volume
from bench.workload import Workload

DELAY_MS = 10
HOT_RATE = 200
FOLDERS = 256
# A file takes at least a lookup, an open and a read, one after the other.
COLD_LIMIT = wrk.CONNECTIONS * 1000 / (3 * DELAY_MS)

HOT_P99 = "hot p99, ms"
COLD_RATE = "cold files a second"


class SlowStorage(Workload):
    name = "slow-storage"
    summary = "64 clients read cold files at 10 ms a call, and a hot file is asked for 200 times/s"
    section = "storage"
    servers = (OURS, "nginx-aio", "h2o", "lighttpd", "caddy")
    seconds = 10

    def prepare(self, folder: Path) -> None:
        self.root = folder / "root"
        self.backing = folder / "backing"
        self.hot = content.write_file(self.root, "/hot.html", KIB)
        # More than can be read in the time, so that none is read twice.
        sizes = [4 * KIB] * int(COLD_LIMIT * (self.seconds + 1))
        self.cold = content.write_spread(self.backing, "/slow", sizes, FOLDERS)

    def measure(self, server: str) -> Figures:
        with Volume(self.backing / "slow", self.root / "slow") as volume:
            with Server(server, Setup(self.root)) as running:
                # The folders are known, as on a server that has been up a while; the files are not.
                samples, cold = self.cold[:FOLDERS], self.cold[FOLDERS:]
                asyncio.run(client.check_files(running.port, self.root, [self.hot, *samples]))
                volume.command(f"delay lookup,open,read {DELAY_MS}")
                latencies, load = self.load(running.port, cold)
                volume.command("clear")
        return {
            "hot p50, ms": 1000 * percentile(latencies, 0.5),
            HOT_P99: 1000 * percentile(latencies, 0.99),
            COLD_RATE: load.replies / load.seconds,
        }

    def load(self, port: int, cold: list[str]) -> tuple[list[float], wrk.Load]:
        with ThreadPoolExecutor(1) as pool:
            load = pool.submit(wrk.run, port, list(map(client.request, cold)), self.seconds)
            hot = [self.hot] * (HOT_RATE * self.seconds)
            return asyncio.run(client.probe(port, self.root, hot, HOT_RATE)), load.result()

    def judge(self, results: Results) -> list[Finding]:
        rate = results.median(OURS, COLD_RATE)
        share = None if rate is None else 100 * rate / COLD_LIMIT
        ratio = results.advantage(OURS, ["caddy"], HOT_P99)
        return [
            Finding("Caddy's hot p99 over ours", ratio, "x", at_least=3),
            Finding(f"cold files, of the limit of {COLD_LIMIT:,.0f}", share, "%", at_least=90),
        ]
