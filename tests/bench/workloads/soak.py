"""Everything goes wrong at once, for a long time, and every complete reply is checked."""

import asyncio
import itertools
import os
import random
import re
import socket
import statistics
import struct
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Awaitable, Callable

from bench import client, processes
from bench.configs import OURS, Setup
from bench.content import KIB, MIB
from bench.errors import BenchError
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.versions import LARGEST, ChangingFile, Manner
from bench.volume import Volume
from bench.workload import Workload

# Each size is the most that a version has; 256 KiB is where the daemon begins to stream.
SIZES = [0, 100, 4 * KIB, 60 * KIB, 256 * KIB, 400 * KIB, 1500 * KIB, LARGEST]
CLIENTS = 12
REQUESTS_A_SECOND = 120
RESETS_A_SECOND = 20
CHANGES_A_SECOND = 10
FLAGS = ("--disk-timeout=500ms", "--cache-size=8MiB")
# With the kernel's caches on, the volume itself would mix versions.
UNCACHED = ["--attr-timeout", "0", "--entry-timeout", "0"]
FAULTS = [
    "delay all 5",
    "delay read 30",
    "fail read EIO",
    "fail open,lookup EIO",
    "fail getattr EIO",
    "hang read",
    "hang open",
    "hang flush,release",
    "hang all",
]
REPLY_PATIENCE_SECONDS = 30
REST_PATIENCE_SECONDS = 30

RIGHT = "right replies"
WRONG = "wrong replies"
REFUSED = "5xx from the volume"
CUT = "cut short"
UNEXPLAINED = "failures with no cause"
MEMORY = "memory growth, MiB"
DESCRIPTORS = "descriptors gained"
THREADS = "threads gained"


@dataclass(frozen=True)
class Usage:
    memory_mib: float
    descriptors: int
    threads: int

    @staticmethod
    def of(pid: int) -> "Usage":
        return Usage(
            processes.status_number(pid, "RssAnon") / KIB,
            len(os.listdir(f"/proc/{pid}/fd")),
            processes.status_number(pid, "Threads"),
        )


def is_remote(file: ChangingFile) -> bool:
    return file.url.startswith("/volume/")


def verdict(file: ChangingFile, asked: range | None, reply: client.Reply, sent: float) -> str:
    """The column that a complete reply counts in."""
    if reply.status in (500, 503) and is_remote(file):
        return REFUSED
    if reply.status not in (200, 206, 416):
        return UNEXPLAINED
    # A local change must show in the next request, a remote one within a second. A copy that is
    # served while storage hangs states its age, rounded.
    since = sent - (1 if is_remote(file) else 0)
    if "age" in reply.headers:
        since -= int(reply.headers["age"]) + 1
    if reply.status == 200:
        return RIGHT if file.held(reply.body, 0, len(reply.body), since) else WRONG

    stated = re.fullmatch(r"bytes (?:\*|(\d+)-(\d+))/(\d+)", reply.headers.get("content-range", ""))
    if asked is None or stated is None:
        return WRONG
    size = int(stated[3])
    wanted = range(asked.start, min(asked.stop, size))
    if reply.status == 416:
        return RIGHT if not wanted and file.held(b"", 0, size, since) else WRONG
    fits = stated[1] is not None and range(int(stated[1]), int(stated[2]) + 1) == wanted
    right = fits and len(reply.body) == len(wanted)
    return RIGHT if right and file.held(reply.body, wanted.start, size, since) else WRONG


def memory_growth(samples: list[Usage]) -> float:
    """From the second quarter of the run to the last. The first is for warming up."""
    quarter = max(len(samples) // 4, 1)
    early, late = samples[quarter : 2 * quarter] or samples, samples[-quarter:]
    return statistics.median(each.memory_mib for each in late) - statistics.median(
        each.memory_mib for each in early
    )


class Turmoil:
    """Each public coroutine is one step of an activity that repeats until the end."""

    def __init__(self, server: Server, volume: Volume, files: list[ChangingFile]) -> None:
        self.counts: Counter[str] = Counter()
        self.samples: list[Usage] = []
        self._server = server
        self._volume = volume
        self._files = files
        self._weights = [1 if file.typical_size > MIB else 4 for file in files]
        self._random = random.Random("soak")
        # In turn, so that no file that is overwritten gets old enough for sendfile.
        self._to_change = itertools.cycle(self._random.sample(files, len(files)))
        self._faults = itertools.cycle(FAULTS)
        self._idle: list[client.Connection] = []

    async def run(self, seconds: float) -> None:
        end = time.monotonic() + seconds

        async def repeat(step: Callable[[], Awaitable[None]], rate: float) -> None:
            while time.monotonic() < end:
                await asyncio.gather(step(), asyncio.sleep(self._random.uniform(0.5, 1.5) / rate))

        await asyncio.gather(
            *(repeat(self.fetch, REQUESTS_A_SECOND / CLIENTS) for _ in range(CLIENTS)),
            repeat(self.reset, RESETS_A_SECOND),
            repeat(self.change, CHANGES_A_SECOND),
            repeat(self.disturb_storage, 0.3),
            repeat(self.sample, 2),
        )
        for connection in self._idle:
            connection.close()

    def _pick(self) -> ChangingFile:
        """One time in three, a file that is changing or has just changed."""
        if self._random.random() < 1 / 3:
            return max(self._files, key=lambda file: file.versions[-1].begun)
        return self._random.choices(self._files, self._weights)[0]

    async def fetch(self) -> None:
        file, asked, headers = self._pick(), None, ""
        if self._random.random() < 0.3:
            start = self._random.randint(0, file.typical_size)
            asked = range(start, start + self._random.randint(1, MIB))
            headers = f"Range: bytes={start}-{asked[-1]}\r\n"
        port = self._server.port
        connection = self._idle.pop(0) if self._idle else await client.Connection.open(port)
        sent = time.monotonic()
        try:
            async with asyncio.timeout(REPLY_PATIENCE_SECONDS):
                [reply] = await connection.exchange([client.request(file.url, headers)])
        except (asyncio.IncompleteReadError, ConnectionError, TimeoutError) as error:
            connection.close()
            may_be_cut = is_remote(file) or file.manner != Manner.RENAME
            explained = may_be_cut and not isinstance(error, TimeoutError)
            return self._count(CUT if explained else UNEXPLAINED, file, type(error).__name__)
        self._idle.append(connection)
        self._count(verdict(file, asked, reply, sent), file, f"{asked} {reply.head!r}")

    def _count(self, column: str, file: ChangingFile, detail: str) -> None:
        self.counts[column] += 1
        if column in (WRONG, UNEXPLAINED) and self.counts[column] <= 20:
            print(f"soak: {column}: {file.url}: {detail}", file=sys.stderr)

    async def reset(self) -> None:
        """Sends some or all of a few pipelined requests, reads none of the replies, and resets."""
        requests = b"".join(client.request(self._pick().url) for _ in range(3))
        with socket.socket() as connection:
            connection.setblocking(False)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 * KIB)
            address = ("127.0.0.1", self._server.port)
            await asyncio.get_running_loop().sock_connect(connection, address)
            connection.send(requests[: self._random.randrange(len(requests))])
            await asyncio.sleep(self._random.choice([0, 0.001, 0.03]))
        self.counts["resets"] += 1

    async def change(self) -> None:
        await next(self._to_change).change()
        self.counts["changes"] += 1

    async def disturb_storage(self) -> None:
        self._volume.command(next(self._faults))
        try:
            await asyncio.sleep(self._random.uniform(0.2, 1.2))
        finally:
            self._volume.command("clear")
        self.counts["faults"] += 1

    async def sample(self) -> None:
        self._server.cpu_use()  # which raises if it has ended
        self.samples.append(Usage.of(self._server.pid))


def usage_at_rest(pid: int, before: Usage) -> Usage:
    """Gives the daemon time to close its files and to end its idle threads."""
    deadline = time.monotonic() + REST_PATIENCE_SECONDS
    while True:
        now = Usage.of(pid)
        settled = now.descriptors <= before.descriptors and now.threads <= before.threads
        if settled or time.monotonic() > deadline:
            return now
        time.sleep(0.2)


class Soak(Workload):
    name = "soak"
    section = "limits"
    summary = "files are replaced, storage fails and clients reset; every reply is checked"
    servers = (OURS,)
    seconds = 15 * 60
    rounds = 1

    def prepare(self, folder: Path) -> None:
        self.root = folder / "root"
        self.backing = folder / "backing"
        self.files = []
        places = {"local": self.root / "local", "volume": self.backing}
        for place, manner, size in itertools.product(places, Manner, SIZES):
            name = f"{manner.value}/{size}.bin"
            self.files.append(ChangingFile(places[place] / name, f"/{place}/{name}", size, manner))

    def measure(self, server: str) -> Figures:
        for file in self.files:
            asyncio.run(file.change())
        with (
            Volume(self.backing, self.root / "volume", UNCACHED) as volume,
            Server(server, Setup(self.root, logged=True, our_flags=FLAGS)) as running,
        ):
            if asyncio.run(client.fetch(running.port, self.files[0].url)).status != 200:
                raise BenchError(f"{self.files[0].url} is not served")
            time.sleep(1)
            before = Usage.of(running.pid)
            turmoil = Turmoil(running, volume, self.files)
            asyncio.run(turmoil.run(self.seconds))
            after = usage_at_rest(running.pid, before)
        columns = [RIGHT, WRONG, REFUSED, CUT, UNEXPLAINED, "changes", "faults", "resets"]
        return {
            **{column: turmoil.counts[column] for column in columns},
            "most memory, MiB": max(each.memory_mib for each in turmoil.samples),
            MEMORY: memory_growth(turmoil.samples),
            DESCRIPTORS: after.descriptors - before.descriptors,
            THREADS: after.threads - before.threads,
        }

    def judge(self, results: Results) -> list[Finding]:
        def worst(column: str, at_most: float) -> Finding:
            return Finding(column, results.worst(OURS, column), "", at_most=at_most)

        def typical(column: str, at_least: float) -> Finding:
            return Finding(column, results.median(OURS, column), "", at_least=at_least)

        return [
            *(worst(column, 0) for column in (WRONG, UNEXPLAINED, DESCRIPTORS, THREADS)),
            worst(MEMORY, 2),
            # Or the run has shown little.
            typical(RIGHT, self.seconds * REQUESTS_A_SECOND / 3),
            typical(REFUSED, 1),
            typical(CUT, 1),
        ]
