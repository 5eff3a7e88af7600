"""CPU time per request, for other clients and other patterns of access."""

import asyncio
import os
import random
from dataclasses import replace
from pathlib import Path

from bench import client, lanes, processes, trees, wrk
from bench.content import KIB
from bench.errors import BenchError
from bench.report import Figures
from bench.server import Server
from bench.workloads.cpu import (
    BODILESS_SERVERS,
    MID_SIZE_SERVERS,
    USUAL_SERVERS,
    WARM_UP_SECONDS,
    CpuWorkload,
    OneSmallFile,
    Site,
    cpu_figures,
    sample,
)

# The fields that Chromium on Linux sends when a link is followed, and a few cookies.
BROWSER_FIELDS = {
    "Connection": "keep-alive",
    "sec-ch-ua": '"Chromium";v="131", "Not_A Brand";v="24"',
    "sec-ch-ua-mobile": "?0",
    "sec-ch-ua-platform": '"Linux"',
    "Upgrade-Insecure-Requests": "1",
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/131.0.0.0 Safari/537.36",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,"
    "image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7",
    "Sec-Fetch-Site": "same-origin",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-User": "?1",
    "Sec-Fetch-Dest": "document",
    "Referer": "http://localhost/0/0.html",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-US,en;q=0.9",
    "Cookie": "theme=dark; consent=necessary; visitor=6f1c2b9e4d7a48c3a05e91b7d3f2c864",
}


class Browser(Site):
    name = "browser"
    summary = "the site, asked for with a browser's header fields"
    target = 1.0
    fields = "".join(f"{name}: {value}\r\n" for name, value in BROWSER_FIELDS.items())


class BigTree(Site):
    name = "big-tree"
    summary = "the site, with --cache-size a tenth of its size"
    target = 1.0

    def prepare(self, folder: Path) -> None:
        super().prepare(folder)
        tenth = sum(trees.site().sizes.values()) // 10
        self.setup = replace(self.setup, our_flags=(f"--cache-size={tenth // KIB}KiB",))


class Connections(OneSmallFile):
    name = "connections"
    summary = "one 1 KiB file, on a new connection for each request"
    servers = USUAL_SERVERS

    def requests(self, server: Server) -> list[bytes]:
        self.check_sample(server.port)
        request = client.request(self.sequence[0], "Connection: close\r\n")
        if asyncio.run(client.exchange(server.port, request)).headers.get("connection") != "close":
            raise BenchError("the reply does not close the connection")
        return [request]


class Missing(CpuWorkload):
    name = "missing"
    summary = "404s: 10,000 missing paths in the site's 200 folders, in turn"
    servers = BODILESS_SERVERS
    status = 404

    def prepare(self, folder: Path) -> None:
        paths = [f"/{index % 200}/missing-{index}.html" for index in range(10_000)]
        self.use(trees.Tree(trees.site().root, dict.fromkeys(paths, 0)), paths)

    def check_sample(self, port: int) -> None:
        """Each server has its own page, so only the status is checked."""


class Ranges(CpuWorkload):
    name = "ranges"
    summary = "4,096 random 64 KiB ranges of a 5 GiB file, all in the page cache"
    servers = MID_SIZE_SERVERS
    status = 206

    def prepare(self, folder: Path) -> None:
        tree = trees.huge_file()
        self.use(tree, tree.paths)

    def requests(self, server: Server) -> list[bytes]:
        [path] = self.sequence
        each = {
            first: client.request(path, f"Range: bytes={first}-{first + trees.RANGE_SIZE - 1}\r\n")
            for first in trees.range_offsets()
        }
        with open(f"{self.setup.root}{path}", "rb") as file:
            for first in sample(list(each))[::4]:
                wanted = os.pread(file.fileno(), trees.RANGE_SIZE, first)
                if asyncio.run(client.exchange(server.port, each[first])).body != wanted:
                    raise BenchError(f"the range at {first} is not the file's")
        requests = list(each.values())
        lanes.run(server.port, lanes.Lane(requests, 16, "once")).expect(self.status)
        return requests

    def mean_body_size(self) -> float:
        return trees.RANGE_SIZE


def timed(server: Server, load: lanes.Client, seconds: float) -> tuple[lanes.Tally, Figures]:
    before = server.cpu_use()
    tally = load.run(seconds)[0].expect(200)
    used = server.cpu_use().since(before)
    return tally, cpu_figures(used, tally.replies, tally.body_bytes, tally.seconds)


class Crowd(OneSmallFile):
    name = "crowd"
    summary = "one 1 KiB file, on 10,000 busy connections"
    servers = USUAL_SERVERS
    connections = 10_000

    def measure(self, server: str) -> Figures:
        with Server(server, replace(self.setup, connections=self.connections)) as running:
            lane = lanes.Lane(self.requests(running), self.connections)
            with lanes.Client(running.port, lane) as load:
                load.run(WARM_UP_SECONDS)[0].expect(200)
                tally, figures = timed(running, load, self.seconds)
        tally.expect_bodies(KIB)
        return figures


class Cold(CpuWorkload):
    name = "cold"
    summary = "10,000 files like the site's, dropped from the page cache and fetched once each"
    servers = (*USUAL_SERVERS, "nginx-aio")
    timed = False

    def prepare(self, folder: Path) -> None:
        tree = trees.cold_site()
        self.use(tree, random.Random("cold").sample(tree.paths, len(tree.paths)))

    def drop_pages(self) -> None:
        for path in self.sequence:
            descriptor = os.open(f"{self.setup.root}{path}", os.O_RDONLY)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(descriptor)

    def measure(self, server: str) -> Figures:
        self.drop_pages()
        lane = lanes.Lane(list(map(client.request, self.sequence)), wrk.CONNECTIONS, "once")
        with Server(server, self.setup) as running:
            with lanes.Client(running.port, lane) as load:
                tally, figures = timed(running, load, lanes.LONGEST_PASS_SECONDS)
            self.check_pass(tally)
            if (read := processes.bytes_from_disk(running.pid)) < tally.body_bytes:
                raise BenchError(f"only {read} of {tally.body_bytes} bytes came from the disk")
            self.check_sample(running.port)
        return figures
