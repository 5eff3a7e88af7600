"""A small HTTP/1.1 client for loopback, to check replies and to time single requests."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import AsyncIterator

from bench.content import file_at
from bench.errors import BenchError

TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str]
    body: bytes = b""
    head: bytes = b""


def request(path: str, headers: str = "") -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n".encode()


def parse_head(head: bytes) -> Reply:
    status_line, *lines = head.decode("latin-1").strip().split("\r\n")
    fields = (line.partition(":") for line in lines)
    return Reply(int(status_line.split()[1]), {k.lower(): v.strip() for k, _, v in fields})


def expect_file(reply: Reply, root: Path, path: str) -> None:
    if reply.status != 200 or reply.body != file_at(root, path).read_bytes():
        raise BenchError(f"{path} is not the file: status {reply.status}, {len(reply.body)} bytes")


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @staticmethod
    async def open(port: int) -> "Connection":
        return Connection(*await asyncio.open_connection("127.0.0.1", port))

    def close(self) -> None:
        self._writer.close()

    async def exchange(self, requests: list[bytes]) -> list[Reply]:
        """Sends the requests in one write, and reads their replies."""
        self._writer.write(b"".join(requests))
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return [await self._read_reply() for _ in requests]

    async def get(self, path: str) -> Reply:
        return (await self.exchange([request(path)]))[0]

    async def _read_reply(self) -> Reply:
        head = await self._reader.readuntil(b"\r\n\r\n")
        reply = parse_head(head)
        length = 0 if reply.status == 304 else int(reply.headers["content-length"])
        return Reply(reply.status, reply.headers, await self._reader.readexactly(length), head)


@asynccontextmanager
async def connect(port: int) -> AsyncIterator[Connection]:
    connection = await Connection.open(port)
    try:
        yield connection
    finally:
        connection.close()


async def exchange(port: int, one_request: bytes) -> Reply:
    async with connect(port) as connection:
        return (await connection.exchange([one_request]))[0]


async def fetch(port: int, path: str, headers: str = "") -> Reply:
    return await exchange(port, request(path, headers))


async def check_files(
    port: int, root: Path, paths: list[str], depth: int = 1, headers: str = ""
) -> None:
    """Fetches every path, `depth` to a write, and compares each body with its file."""
    # Fewer than the 1,000 requests after which nginx, as shipped, closes a connection.
    per_connection = 50 * depth
    for first in range(0, len(paths), per_connection):
        async with connect(port) as connection:
            for at in range(first, min(first + per_connection, len(paths)), depth):
                batch = paths[at : at + depth]
                replies = await connection.exchange([request(path, headers) for path in batch])
                for path, reply in zip(batch, replies):
                    expect_file(reply, root, path)


async def probe(port: int, root: Path, paths: list[str], rate: float) -> list[float]:
    """Asks for the paths at a fixed rate, and returns each one's latency in seconds.

    No request waits for an earlier reply, so a frozen server is charged for all that it delays.
    """
    idle: list[Connection] = []

    async def timed(path: str) -> float:
        began = time.perf_counter()
        connection = idle.pop() if idle else await Connection.open(port)
        reply = await connection.get(path)
        latency = time.perf_counter() - began
        idle.append(connection)
        expect_file(reply, root, path)
        return latency

    start = time.monotonic()
    tasks = []
    for index, path in enumerate(paths):
        await asyncio.sleep(start + index / rate - time.monotonic())
        tasks.append(asyncio.create_task(timed(path)))
    try:
        return list(await asyncio.gather(*tasks))
    finally:
        for connection in idle:
            connection.close()
