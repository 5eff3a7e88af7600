"""One mount stops answering while many clients want files from it."""

import asyncio
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from bench import client, content, processes, scrape
from bench.configs import OURS, Setup
from bench.content import KIB
from bench.errors import BenchError
from bench.report import Figures, Finding, Results, percentile
from bench.server import Server
from bench.volume import Volume
from bench.workload import Workload

CLIENTS = 1000
OTHER_RATE = 50
RETRY_SECONDS = 0.1

LATEST = "latest 503, ms past the timeout"
OTHER_MAX = "other mount, max ms"
LAG = "lag p99, ms at most"
RECOVERY = "recovery, ms"


@dataclass
class Outage:
    """What the clients of the hung mount, and an observer of the process, see."""

    over: bool = False
    refusal_waits: list[float] = field(default_factory=list)
    most_threads: int = 0
    most_resident_kib: int = 0


async def ask_until_served(port: int, root: Path, path: str, outage: Outage) -> None:
    while True:
        async with client.connect(port) as connection:
            began = time.monotonic()
            reply = await connection.get(path)
        if outage.over and reply.status != 503:
            return client.expect_file(reply, root, path)
        if reply.status != 503 or "retry-after" not in reply.headers:
            raise BenchError(f"{path}: status {reply.status}, not 503 with Retry-After")
        outage.refusal_waits.append(time.monotonic() - began)
        await asyncio.sleep(RETRY_SECONDS if outage.over else 1)


def probe_in_this_process(port: int, root: Path, paths: list[str]) -> list[float]:
    return asyncio.run(client.probe(port, root, paths, OTHER_RATE))


class HungMount(Workload):
    name = "hung-mount"
    summary = "1,000 clients wait on a hung mount while never-read files are served from another"
    section = "storage"
    servers = (OURS,)
    seconds = 30
    rounds = 1

    def prepare(self, folder: Path) -> None:
        self.root = folder / "root"
        self.backing = folder / "backing"
        self.hung = content.write_spread(self.backing, "/hung", [KIB] * CLIENTS, folders=100)
        sizes = [4 * KIB] * (OTHER_RATE * self.seconds)
        self.other = content.write_spread(self.root, "/other", sizes, folders=100)
        # The daemon's default at the default length of the hang, and in proportion otherwise.
        self.timeout_ms = self.seconds * 1000 // 3

    def measure(self, server: str) -> Figures:
        setup = Setup(self.root, our_flags=(f"--disk-timeout={self.timeout_ms}ms",))
        outage = Outage()
        # The probe has a process to itself, so that it does not queue behind the 1,000 clients. It
        # ends first, since it inherits the pipe whose closing ends the volume.
        with (
            Volume(self.backing / "hung", self.root / "hung") as volume,
            Server(server, setup) as running,
            ProcessPoolExecutor(1) as pool,
        ):
            asyncio.run(client.check_files(running.port, self.root, self.other[:1]))
            before = scrape.Scrape.take(running.place.admin_port)
            volume.command("hang all")
            try:
                probe = pool.submit(probe_in_this_process, running.port, self.root, self.other[1:])
                recovery = asyncio.run(self.wait_out(running, volume, outage))
            finally:
                volume.command("clear")
            after = scrape.Scrape.take(running.place.admin_port)
            latencies = probe.result()
        if len(outage.refusal_waits) < CLIENTS:
            raise BenchError(f"{len(outage.refusal_waits)} 503s for {CLIENTS} waiting clients")
        return {
            "503s": len(outage.refusal_waits),
            LATEST: 1000 * max(outage.refusal_waits) - self.timeout_ms,
            "other mount, p50 ms": 1000 * percentile(latencies, 0.5),
            OTHER_MAX: 1000 * max(latencies),
            LAG: 1000 * scrape.quantile_bound(before, after, "loopserve_loop_lag_seconds", 0.99),
            "most threads": outage.most_threads,
            "most RSS, MiB": outage.most_resident_kib / KIB,
            RECOVERY: 1000 * recovery,
        }

    async def wait_out(self, server: Server, volume: Volume, outage: Outage) -> float:
        """Ends the hang on time, and returns how long it then takes to serve every client."""
        clients = asyncio.gather(
            *(ask_until_served(server.port, self.root, path, outage) for path in self.hung)
        )
        end = time.monotonic() + self.seconds
        while time.monotonic() < end and not clients.done():
            threads = processes.status_number(server.pid, "Threads")
            outage.most_threads = max(outage.most_threads, threads)
            outage.most_resident_kib = processes.status_number(server.pid, "VmHWM")
            await asyncio.sleep(0.1)
        outage.over = True
        released = time.monotonic()
        volume.command("release")
        await asyncio.wait_for(clients, client.TIMEOUT_SECONDS)
        return time.monotonic() - released

    def judge(self, results: Results) -> list[Finding]:
        return [
            Finding(
                "latest 503, past the timeout", results.worst(OURS, LATEST), " ms", at_most=500
            ),
            Finding("slowest other file", results.worst(OURS, OTHER_MAX), " ms", at_most=50),
            Finding("loop lag p99", results.worst(OURS, LAG), " ms", at_most=5),
            Finding("all served again in", results.worst(OURS, RECOVERY), " ms", at_most=3000),
        ]
