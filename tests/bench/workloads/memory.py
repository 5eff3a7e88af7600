"""What clients can make the daemon hold."""

import asyncio
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import cgroup, client, lanes, processes, trees
from bench.configs import OURS, Setup
from bench.content import KIB, MIB
from bench.errors import BenchError
from bench.holders import TIMEOUT_SECONDS, Holders, accepted_ports
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.workload import Workload

SMALL, LARGE = "/small.html", "/large.bin"
IDLE, TRICKLING, NOT_READING = 10_000, 2_000, 1_000
LIMIT_MIB = 128
UNFINISHED_HEAD = f"GET {SMALL} HTTP/1.1\r\nHost: localhost\r\nCookie: a={'a' * KIB}".encode()

EACH = "bytes a connection"
PEAK = "peak, MiB"
KILLS = "OOM kills"
ERRORS = "ordinary client's errors"


class IdleConnections(Workload):
    name = "idle-connections"
    summary = "the memory of 10,000 idle connections, each after one request"
    section = "limits"
    servers = (OURS,)
    timed = False

    def prepare(self, folder: Path) -> None:
        self.root = trees.small_and_large().root

    def measure(self, server: str) -> Figures:
        with Server(server, Setup(self.root)) as running, Holders(running.port) as idle:
            asyncio.run(client.check_files(running.port, self.root, [SMALL] * 100))
            before = processes.status_number(running.pid, "RssAnon")
            served = sum(idle.add_idle(SMALL) == 200 for _ in range(IDLE))
            added = processes.status_number(running.pid, "RssAnon") - before
            still_open = idle.still_open(accepted_ports(running.port))
        if (served, still_open) != (IDLE, IDLE):
            raise BenchError(f"of {IDLE} connections, {served} were served and {still_open} kept")
        return {EACH: added * KIB / IDLE, "KiB before": before}

    def judge(self, results: Results) -> list[Finding]:
        return [Finding("added by each", results.worst(OURS, EACH), " bytes", at_most=KIB)]


async def ordinary_client(port: int, root: Path, over: threading.Event) -> Figures:
    """Fetches small files and a large one, on a kept connection and on new ones, and checks all."""
    kept: client.Connection | None = None
    waits, errors = [], 0
    while not over.is_set():
        for path in [SMALL] * 10 + [LARGE]:
            began = time.monotonic()
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    kept = kept or await client.Connection.open(port)
                    client.expect_file(await kept.get(path), root, path)
                    client.expect_file(await client.fetch(port, path), root, path)
            except (BenchError, OSError, asyncio.IncompleteReadError) as error:
                if not errors:
                    print(f"the ordinary client's first error: {error!r}", file=sys.stderr)
                errors += 1
                if kept:
                    kept.close()
                kept = None
            waits.append(time.monotonic() - began)
            await asyncio.sleep(0.02)
    if kept:
        kept.close()
    return {
        ERRORS: errors,
        "its pairs of requests": len(waits),
        "its slowest pair, ms": 1000 * max(waits),
    }


def watch_memory(group: cgroup.Group, over: threading.Event) -> Figures:
    peak = group.held_bytes()
    while not over.wait(0.01):
        peak = max(peak, group.held_bytes(), key=lambda parts: sum(parts.values()))
    parts = {f"of which {name}": size / MIB for name, size in peak.items()}
    return {PEAK: sum(parts.values()), **parts}


class Siege(Workload):
    name = "siege"
    summary = "13,000 idle, trickling and unread connections and a scan of 200,000 files in 128 MiB"
    section = "limits"
    servers = (OURS,)
    seconds = 15
    rounds = 1

    def prepare(self, folder: Path) -> None:
        tree = trees.many_files()
        self.root = tree.root
        self.scan = [path for path in tree.paths if path not in (SMALL, LARGE)]
        # Or else the group is charged for their inodes, which it could give back at any time.
        for path in self.scan:
            os.stat(f"{self.root}{path}")

    def besiege(self, port: int, pool: ThreadPoolExecutor) -> Figures:
        """For `seconds` once all are connected, or until the scan is done if that is later."""
        with Holders(port) as idle, Holders(port) as trickling, Holders(port) as not_reading:
            for _ in range(IDLE):
                idle.add_idle(SMALL)
            for _ in range(NOT_READING):
                not_reading.add(client.request(LARGE))
            for _ in range(TRICKLING):
                trickling.add(UNFINISHED_HEAD)
            lane = lanes.Lane(list(map(client.request, self.scan)), 16, "once")
            scan = pool.submit(lanes.run, port, lane)
            end = time.monotonic() + self.seconds
            while time.monotonic() < end or not scan.done():
                trickling.trickle(b"a" * 64, UNFINISHED_HEAD)
                time.sleep(0.5)
            tally = scan.result()
            if tally.replies + tally.broken != len(self.scan):
                raise BenchError(f"the scan got no further than {tally.replies} files")
            accepted = accepted_ports(port)
            return {
                "idle still open": idle.still_open(accepted),
                "trickling still open": trickling.still_open(accepted),
                "trickling cut and replaced": trickling.replaced,
                "unread still open": not_reading.still_open(accepted),
                "scanned files served": tally.count(200),
            }

    def measure(self, server: str) -> Figures:
        over = threading.Event()
        clients: Figures = {}
        with (
            cgroup.memory_limit(LIMIT_MIB * MIB) as group,
            Server(server, Setup(self.root, cgroup=group.folder)) as running,
            ThreadPoolExecutor(3) as pool,
        ):
            memory = pool.submit(watch_memory, group, over)
            ordinary = pool.submit(
                lambda: asyncio.run(ordinary_client(running.port, self.root, over))
            )
            try:
                clients = self.besiege(running.port, pool)
            except (BenchError, OSError):
                # Being killed is a result.
                if not group.oom_kills():
                    raise
            finally:
                over.set()
            return {**memory.result(), KILLS: group.oom_kills(), **ordinary.result(), **clients}

    def judge(self, results: Results) -> list[Finding]:
        return [
            Finding("memory at its peak", results.worst(OURS, PEAK), " MiB", at_most=LIMIT_MIB),
            Finding(KILLS, results.worst(OURS, KILLS), "", at_most=0),
            Finding(ERRORS, results.worst(OURS, ERRORS), "", at_most=0),
        ]
