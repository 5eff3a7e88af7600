"""CPU time per request, on files that are in memory."""

import asyncio
import os
import statistics
import time
from pathlib import Path
from typing import Sequence

from bench import client, content, wrk
from bench.configs import FLOOR, OURS, Setup
from bench.content import KIB, MIB
from bench.errors import BenchError
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.workload import Workload

CPU = "CPU µs a request"
RATE = "requests a second"
THROUGHPUT = "MiB a second"
PEERS = ["nginx", "nginx-sendfile", "h2o", "lighttpd", "caddy"]
WARM_UP_SECONDS = 1
LARGEST_HEAD = 600


def check_log(server: Server, requests: int) -> None:
    """Dropping lines would be a cheap way to win."""
    server.stop()
    with open(server.place.access_log, "rb") as log:
        lines = sum(1 for _ in log)
    if lines < requests:
        raise BenchError(f"the access log has {lines} lines for {requests} requests")


class CpuWorkload(Workload):
    servers: Sequence[str] = (OURS, *PEERS)
    target: float | None = None
    depth = 1

    setup: Setup
    files: list[str]
    sequence: list[str]

    def writes(self, server: Server) -> list[bytes]:
        """What to send, after checking that the server answers it correctly."""
        paths = [path for path in self.files for _ in range(self.depth)]
        asyncio.run(client.check_files(server.port, self.setup.root, paths, self.depth))
        return [client.request(path) * self.depth for path in self.sequence]

    def mean_body_size(self) -> float:
        sizes = {path: content.file_at(self.setup.root, path).stat().st_size for path in self.files}
        return statistics.fmean(sizes[path] for path in self.sequence)

    def check_load(self, load: wrk.Load) -> None:
        """wrk drops the bodies, but their total shows whether they were the ones asked for."""
        expected = self.mean_body_size()
        # Replies still on their way at the end count as bytes only.
        most = 1.1 * (expected + LARGEST_HEAD) * (load.replies + wrk.CONNECTIONS * self.depth)
        if not 0.9 * expected * load.replies <= load.received_bytes <= most:
            mean = load.received_bytes / load.replies
            raise BenchError(f"replies averaged {mean:.0f} bytes, for bodies of {expected:.0f}")

    def requests_served(self, load: wrk.Load) -> float:
        return load.replies

    def measure(self, server: str) -> Figures:
        with Server(server, self.setup) as running:
            writes = self.writes(running)
            warm_up = wrk.run(running.port, writes, WARM_UP_SECONDS)
            before = running.cpu_seconds()
            load = wrk.run(running.port, writes, self.seconds)
            cpu_seconds = running.cpu_seconds() - before
            self.check_load(load)
            if self.setup.logged:
                check_log(running, len(self.files) + warm_up.replies + load.replies)
        return {
            CPU: cpu_seconds / self.requests_served(load) * 1e6,
            RATE: self.requests_served(load) / load.seconds,
            THROUGHPUT: load.received_bytes / load.seconds / MIB,
            "core used, %": 100 * cpu_seconds / load.seconds,
        }

    def judge(self, results: Results) -> list[Finding]:
        ratio = results.advantage(OURS, PEERS, CPU)
        findings = [Finding("best peer's CPU over ours", ratio, "x", at_least=self.target)]
        for other in self.servers:
            if other not in (OURS, *PEERS):
                ratio = results.advantage(OURS, [other], CPU)
                findings.append(Finding(f"{other}'s CPU over ours", ratio, "x"))
        return findings


class OneSmallFile(CpuWorkload):
    servers = (OURS, *PEERS, FLOOR)

    def prepare(self, folder: Path) -> None:
        self.files = self.sequence = [content.write_file(folder, "/small.html", KIB)]
        body = content.file_at(folder, self.files[0]).read_bytes()
        self.setup = Setup(folder, canned_reply=self.canned_reply(body))

    def canned_reply(self, body: bytes) -> bytes:
        return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


class Small(OneSmallFile):
    name = "small"
    summary = "one 1 KiB file"
    target = 1.0


class Pipelined(OneSmallFile):
    name = "pipelined"
    summary = "one 1 KiB file, 16 requests to a write"
    depth = 16


class Revalidate(OneSmallFile):
    name = "revalidate"
    summary = "one 1 KiB file, asked for with its ETag and answered with 304"

    def canned_reply(self, body: bytes) -> bytes:
        return b'HTTP/1.1 304 Not Modified\r\nETag: "0123456789abcdef"\r\n\r\n'

    def writes(self, server: Server) -> list[bytes]:
        [path] = self.files
        etag = asyncio.run(client.fetch(server.port, path)).headers.get("etag")
        condition = f"If-None-Match: {etag}\r\n"
        status = asyncio.run(client.fetch(server.port, path, condition)).status
        if status != 304:
            raise BenchError(f"status {status} for the current ETag, {etag}")
        return [client.request(path, condition)]

    def mean_body_size(self) -> float:
        return 0


class Site(CpuWorkload):
    name = "site"
    summary = "20,000 files of log-normal size (median 4 KiB), Zipf popularity"
    target: float | None = 1.0

    def prepare(self, folder: Path) -> None:
        self.sequence = content.zipf_sample(content.write_site(folder), 200_000)
        self.files = sorted(set(self.sequence))
        self.setup = Setup(folder)


class Logged(Site):
    name = "logged"
    summary = "the site, with an access log written to a file"
    servers = (OURS, *PEERS, "nginx-shipped")
    target = None

    def prepare(self, folder: Path) -> None:
        super().prepare(folder)
        self.setup = Setup(folder, logged=True)


class Large(CpuWorkload):
    name = "large"
    summary = "one 16 MiB file, an hour old"
    age_seconds = 3600

    def prepare(self, folder: Path) -> None:
        self.files = self.sequence = [content.write_file(folder, "/large.bin", 16 * MIB)]
        modified = time.time() - self.age_seconds
        os.utime(content.file_at(folder, self.files[0]), (modified, modified))
        self.setup = Setup(folder)

    def requests_served(self, load: wrk.Load) -> float:
        """The downloads under way at the end are much of the work, so they count in part."""
        return load.received_bytes / self.mean_body_size()

    def judge(self, results: Results) -> list[Finding]:
        ratio = results.advantage(OURS, PEERS, THROUGHPUT, more_is_better=True)
        return [*super().judge(results), Finding("our throughput over the best peer's", ratio, "x")]


class LargeNew(Large):
    name = "large-new"
    summary = "one 16 MiB file that was just written, which loopserve copies for a minute"
    servers = (OURS, "nginx-sendfile", "lighttpd")
    rounds = 2
    age_seconds = 0
