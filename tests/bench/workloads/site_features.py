"""What compression, listings and rules cost."""

import asyncio
import base64
import gzip
import random
import statistics
import subprocess
import time
import urllib.request
from dataclasses import replace
from pathlib import Path

from bench import client, scrape, wrk
from bench.configs import DRESSED, OURS, Setup
from bench.content import KIB
from bench.errors import BenchError
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.workload import Workload
from bench.workloads.cpu import CPU, CpuWorkload, OneSmallFile


def script_text(size: int) -> bytes:
    """Statements over a small vocabulary, which compress about as well as real scripts."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(3, 9))) for _ in range(400)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    forms = [
        "const {} = {}.{}({});",
        "if ({}.{}) return {}[{}];",
        "function {}({}, {}) {{ {}(); }}",
    ]
    lines = (chance.choice(forms).format(*chance.choices(words, weights, k=4)) for _ in range(size))
    return "\n".join(next(lines) for _ in range(size // 16)).encode()[:size]


class Compressed(CpuWorkload):
    name = "compressed"
    summary = "a 100 KiB script, to clients that accept gzip"
    servers = (OURS, "nginx-gzip", "nginx-gzip-static")
    accept = "Accept-Encoding: gzip\r\n"

    def prepare(self, folder: Path) -> None:
        self.text = script_text(100 * KIB)
        for name in ("plain.js", "paired.js"):
            (folder / name).write_bytes(self.text)
        (folder / "paired.js.gz").write_bytes(gzip.compress(self.text))
        self.setup = Setup(folder)

    def requests(self, server: Server) -> list[bytes]:
        """Only gzip_static is given a precompressed file."""
        path = "/paired.js" if server.name == "nginx-gzip-static" else "/plain.js"
        body = get(server.port, path, {"Accept-Encoding": "gzip"})
        if not body.startswith(b"\x1f\x8b") or gzip.decompress(body) != self.text:
            raise BenchError(f"{path} is not the file in gzip")
        self.body_size = len(body)
        return [client.request(path, self.accept)]

    def warm_up(self, port: int, requests: list[bytes]) -> int:
        """By wrk, since `gzip on` sends chunks."""
        return wrk.run(port, requests, 1).replies

    def mean_body_size(self) -> float:
        return self.body_size

    def judge(self, results: Results) -> list[Finding]:
        return [
            results.against_best(OURS, [peer], CPU, "CPU", target)
            for peer, target in (("nginx-gzip-static", 1), ("nginx-gzip", 10))
        ]


def get(port: int, path: str, headers: dict[str, str]) -> bytes:
    """For replies that may be chunked, which the harness's own client does not read."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers)
    with opener.open(request, timeout=client.TIMEOUT_SECONDS) as reply:
        return bytes(reply.read())


class Listing(Workload):
    name = "listing"
    summary = "a folder of 100,000 files, listed ten times"
    servers = (OURS, "nginx-autoindex")
    timed = False
    entries = 100_000
    took = "ms a listing"
    lag = "worst loop lag, ms at most"

    def prepare(self, folder: Path) -> None:
        for number in range(self.entries):
            (folder / f"package-{number * 7919 % self.entries}.tar").touch()
        self.setup = Setup(folder, our_flags=("--listing",))

    def time_one(self, port: int) -> float:
        began = time.perf_counter()
        page = get(port, "/", {})
        took = time.perf_counter() - began
        if page.count(b'href="package-') != self.entries:
            raise BenchError("the listing lacks entries")
        return took

    def measure(self, server: str) -> Figures:
        with Server(server, self.setup) as running:
            self.time_one(running.port)
            before = scrape.Scrape.take(running.place.admin_port) if server == OURS else None
            times = [self.time_one(running.port) for _ in range(10)]
            figures = {self.took: 1000 * statistics.median(times)}
            if before:
                after = scrape.Scrape.take(running.place.admin_port)
                worst = scrape.quantile_bound(before, after, "loopserve_loop_lag_seconds", 1)
                figures[self.lag] = 1000 * worst
        return figures

    def judge(self, results: Results) -> list[Finding]:
        ratio = results.advantage(OURS, ["nginx-autoindex"], self.took)
        return [
            Finding("nginx's time over ours", ratio, "x", at_least=1),
            Finding("worst loop lag", results.worst(OURS, self.lag), " ms", at_most=5),
        ]


class Dressed(OneSmallFile):
    name = "dressed"
    summary = "small, with a password, CORS and 20 header rules, against our defaults"
    section = "other"
    servers = (OURS, DRESSED)
    rounds = 5
    origin = "https://app.example.org"
    fields = f"Authorization: Basic {base64.b64encode(b'ada:secret').decode()}\r\n"
    fields += f"Origin: {origin}\r\n"

    def prepare(self, folder: Path) -> None:
        super().prepare(folder)
        command = ["caddy", "hash-password", "--plaintext", "secret"]
        bcrypt = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        (folder / "users").write_text(f"ada:{bcrypt}")
        # As on a real site, a few of the rules apply to any one file.
        globs = ["/*", "*.html", "/small*", *(f"/section-{number}/*" for number in range(17))]
        rules = (f'[[headers]]\npath = "{g}"\nX-Rule-{n} = "on"\n' for n, g in enumerate(globs))
        config = folder / "site.toml"
        config.write_text(f'htpasswd = "users"\ncors = "{self.origin}"\n' + "".join(rules))
        self.setup = replace(self.setup, dressing=config)

    def requests(self, server: Server) -> list[bytes]:
        """Both servers get the same request."""
        [path] = self.sequence
        reply = asyncio.run(client.fetch(server.port, path, self.fields))
        client.expect_file(reply, self.setup.root, path)
        if server.name == DRESSED and (
            reply.headers.get("access-control-allow-origin") != self.origin
            or "x-rule-2" not in reply.headers
            or asyncio.run(client.fetch(server.port, path)).status != 401
        ):
            raise BenchError("the password, CORS or the rules are not in force")
        return [client.request(path, self.fields)]

    def judge(self, results: Results) -> list[Finding]:
        ratio = results.advantage(OURS, [DRESSED], CPU)
        return [Finding("CPU over that of our defaults", ratio, "x", at_most=1.1)]
