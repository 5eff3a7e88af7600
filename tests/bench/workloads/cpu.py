"""CPU time per request: the method, and the commonest kinds of request."""

import asyncio
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Sequence, TypeVar

from bench import client, content, lanes, trees, wrk
from bench.configs import FLOOR, OURS, Setup
from bench.content import KIB, MIB
from bench.errors import BenchError
from bench.processes import CpuUse
from bench.report import IN_KERNEL, Figures, Finding, Results
from bench.server import Server
from bench.workload import Workload

CPU = "CPU µs a request"
RATE = "requests a second"
THROUGHPUT = "MiB a second"
PEERS = ["nginx", "nginx-sendfile", "nginx-uncorked", "nginx-aio", "h2o", "lighttpd", "caddy"]
USUAL_SERVERS = (OURS, "nginx", "nginx-sendfile", "h2o", "lighttpd", "caddy")
# With no body to send, nginx's two set-ups do the same.
BODILESS_SERVERS = (OURS, "nginx", "h2o", "lighttpd", "caddy")
# For bodies of up to about 1 MiB that fill several packets, tcp_nopush only costs nginx time.
MID_SIZE_SERVERS = (OURS, "nginx", "nginx-uncorked", "h2o", "lighttpd", "caddy")
WARM_UP_SECONDS = 0.25
LARGEST_HEAD = 600

T = TypeVar("T")


def sample(items: list[T]) -> list[T]:
    """At most 200, evenly spaced."""
    return items[:: len(items) // 200 + 1]


def check_log(server: Server, requests: int) -> None:
    """Dropping lines would be a cheap way to win."""
    server.stop()
    with open(server.place.access_log, "rb") as log:
        lines = sum(piece.count(b"\n") for piece in iter(lambda: log.read(MIB), b""))
    if lines < requests:
        raise BenchError(f"the access log has {lines} lines for {requests} requests")


def cpu_figures(used: CpuUse, served: float, received: int, seconds: float) -> Figures:
    return {
        CPU: used.seconds / served * 1e6,
        RATE: served / seconds,
        THROUGHPUT: received / seconds / MIB,
        "core used, %": 100 * used.seconds / seconds,
        IN_KERNEL: 100 - 100 * used.sampled_outside_kernel / used.sampled,
    }


class CpuWorkload(Workload):
    section = "cpu"
    seconds = 2
    rounds = 7
    servers: Sequence[str] = USUAL_SERVERS
    target: float | None = 1.0
    depth = 1
    status = 200
    fields = ""

    setup: Setup
    sizes: dict[str, int]  # of the body, for each path in `sequence`
    sequence: list[str]

    def use(self, tree: trees.Tree, sequence: list[str]) -> None:
        self.setup = Setup(tree.root)
        self.sequence = sequence
        self.sizes = {path: tree.sizes[path] for path in sorted(set(sequence))}

    def check_sample(self, port: int) -> None:
        paths = [path for path in sample(list(self.sizes)) for _ in range(self.depth)]
        asyncio.run(client.check_files(port, self.setup.root, paths, self.depth, self.fields))

    def check_pass(self, tally: lanes.Tally) -> None:
        """`tally` is of one request for each path."""
        tally.expect(self.status)
        if (tally.replies, tally.body_bytes) != (len(self.sizes), sum(self.sizes.values())):
            raise BenchError(f"{tally.replies} of {len(self.sizes)} came: {tally.body_bytes} bytes")

    def requests(self, server: Server) -> list[bytes]:
        """What to send, after checking that the server answers it correctly."""
        self.check_sample(server.port)
        each = {path: client.request(path, self.fields) for path in self.sizes}
        self.check_pass(lanes.run(server.port, lanes.Lane(list(each.values()), 16, "once")))
        return [each[path] for path in self.sequence]

    def warm_up(self, port: int, requests: list[bytes]) -> int:
        lane = lanes.Lane(requests, wrk.CONNECTIONS)
        return lanes.run(port, lane, WARM_UP_SECONDS).expect(self.status).replies

    def mean_body_size(self) -> float:
        return statistics.fmean(self.sizes[path] for path in self.sequence)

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
            requests = self.requests(running)
            writes = [request * self.depth for request in requests]
            warm_up = self.warm_up(running.port, requests)
            before = running.cpu_use()
            load = wrk.run(running.port, writes, self.seconds, refused=self.status >= 400)
            used = running.cpu_use().since(before)
            self.check_load(load)
            if self.setup.logged:
                check_log(running, len(self.sizes) + warm_up + load.replies)
        served = self.requests_served(load)
        return cpu_figures(used, served, load.received_bytes, load.seconds)

    def judge(self, results: Results) -> list[Finding]:
        return [results.against_best(OURS, PEERS, CPU, "CPU", self.target)]


class OneSmallFile(CpuWorkload):
    servers: Sequence[str] = (*USUAL_SERVERS, FLOOR)

    def prepare(self, folder: Path) -> None:
        self.use(trees.small_and_large(), ["/small.html"])

    def measure(self, server: str) -> Figures:
        if server == FLOOR and not self.setup.canned_reply:
            with Server(OURS, self.setup) as ours:
                reply = asyncio.run(client.exchange(ours.port, self.requests(ours)[0]))
            self.setup = replace(self.setup, canned_reply=reply.head + reply.body)
        return super().measure(server)


class Small(OneSmallFile):
    name = "small"
    summary = "one 1 KiB file"
    target = 1.2

    def judge(self, results: Results) -> list[Finding]:
        [ratio] = super().judge(results)
        over_floor = results.advantage(FLOOR, [OURS], CPU)
        near_floor = Finding("our CPU over the floor's", over_floor, "x", at_most=1.05)
        return [replace(ratio, alternative=near_floor)]


class Pipelined(OneSmallFile):
    name = "pipelined"
    summary = "one 1 KiB file, 16 requests to a write"
    target = 8.0
    depth = 16


class Revalidate(Small):
    name = "revalidate"
    summary = "one 1 KiB file, asked for with its ETag and answered with 304"
    servers = (*BODILESS_SERVERS, FLOOR)
    status = 304

    def requests(self, server: Server) -> list[bytes]:
        [path] = self.sequence
        etag = asyncio.run(client.fetch(server.port, path)).headers.get("etag")
        return [client.request(path, f"If-None-Match: {etag}\r\n")]

    def mean_body_size(self) -> float:
        return 0


class Site(CpuWorkload):
    name = "site"
    summary = "20,000 files of log-normal size (median 4 KiB), Zipf popularity"
    target = 1.2

    def prepare(self, folder: Path) -> None:
        self.use(trees.site(), trees.site_requests())


class Logged(Site):
    name = "logged"
    summary = "the site, with an access log written to a file"
    servers = (*USUAL_SERVERS, "nginx-shipped")

    def prepare(self, folder: Path) -> None:
        super().prepare(folder)
        self.setup = replace(self.setup, logged=True)

    def judge(self, results: Results) -> list[Finding]:
        shipped = results.against_best(OURS, ["nginx-shipped"], CPU, "CPU", 2)
        return [*super().judge(results), shipped]


class Downloads(CpuWorkload):
    """Of files that all have one size."""

    def requests_served(self, load: wrk.Load) -> float:
        """The downloads under way at the end are much of the work, so they count in part."""
        return load.received_bytes / self.mean_body_size()


class Files100K(CpuWorkload):
    name = "100k"
    summary = "48 files of 100 KiB, in turn"
    servers = MID_SIZE_SERVERS

    def prepare(self, folder: Path) -> None:
        tree = trees.alike(48, 100 * KIB)
        self.use(tree, tree.paths)


class Files1M(Downloads):
    name = "1m"
    summary = "48 files of 1 MiB, in turn"
    servers = MID_SIZE_SERVERS

    def prepare(self, folder: Path) -> None:
        tree = trees.alike(48, MIB)
        self.use(tree, tree.paths)


class Large(Downloads):
    name = "large"
    summary = "one 16 MiB file, an hour old"
    servers: Sequence[str] = (OURS, "nginx-sendfile", "nginx-uncorked", "h2o", "lighttpd", "caddy")
    target: float | None = 1.2

    def prepare(self, folder: Path) -> None:
        self.use(trees.small_and_large(), ["/large.bin"])

    def judge(self, results: Results) -> list[Finding]:
        peer = results.best(OURS, PEERS, CPU)
        ratio = results.advantage(OURS, [peer] if peer else [], THROUGHPUT, more_is_better=True)
        faster = Finding("our throughput over that peer's", ratio, "x", 1 if self.target else None)
        return [*super().judge(results), faster]


class LargeNew(Large):
    name = "large-new"
    summary = "one 16 MiB file that was just written, which loopserve copies for a minute"
    servers = (OURS, "nginx-sendfile", "lighttpd")
    rounds = 2
    target = None

    def prepare(self, folder: Path) -> None:
        path = content.write_file(folder, "/large.bin", 16 * MIB)
        self.use(trees.Tree(folder, {path: 16 * MIB}), [path])
