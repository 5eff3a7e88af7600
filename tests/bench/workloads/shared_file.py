"""Many downloads of one large file from slow storage."""

import asyncio
import socket
from pathlib import Path

from bench import client, content
from bench.configs import OURS, Setup
from bench.content import GIB, KIB, MIB
from bench.errors import BenchError
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.volume import Volume
from bench.workload import Workload

CLIENTS = 200
DELAY_MS = 50
SIZE = 4 * GIB
# Every server does the same work, or the one that got furthest would seem to have read the most.
WANTED = 32 * MIB
PATH = "/slow/big.bin"
PEERS = ["nginx-aio", "h2o", "lighttpd", "caddy"]

THROUGHPUT = "MiB a second, all clients"
READ = "read from the volume, KiB"


async def read_head(connection: socket.socket) -> bytes:
    """Checks the reply's head, and returns the start of the body that came with it."""
    received = b""
    while b"\r\n\r\n" not in received:
        more = await asyncio.get_running_loop().sock_recv(connection, 4096)
        if not more:
            raise BenchError("the connection closed before a reply")
        received += more
    head, _, body = received.partition(b"\r\n\r\n")
    reply = client.parse_head(head)
    if reply.status != 206 or reply.headers.get("content-length") != str(WANTED):
        raise BenchError(f"{PATH} is not the file: status {reply.status}, {reply.headers}")
    return body


async def download(port: int, start: float) -> None:
    """A raw socket saves a copy of each."""
    loop = asyncio.get_running_loop()
    await asyncio.sleep(start - loop.time())
    buffer = memoryview(bytearray(MIB))
    offset = 0
    with socket.socket() as connection:
        connection.setblocking(False)
        async with asyncio.timeout(client.TIMEOUT_SECONDS):
            await loop.sock_connect(connection, ("127.0.0.1", port))
            request = client.request(PATH, f"Range: bytes=0-{WANTED - 1}\r\n")
            await loop.sock_sendall(connection, request)
            piece = memoryview(await read_head(connection))
            while content.stamps_match(piece, offset):
                offset += len(piece)
                if offset == WANTED:
                    return
                # A read that finds data does not yield, and the other clients need their turns.
                await asyncio.sleep(0)
                piece = buffer[: await loop.sock_recv_into(connection, buffer)]
                if not piece:
                    raise BenchError(f"the download was cut short at byte {offset}")
            raise BenchError(f"wrong bytes after byte {offset}")


async def download_staggered(port: int, seconds: int) -> float:
    """The clients arrive evenly over `seconds`. Returns how long it took until all were done."""
    now = asyncio.get_running_loop().time()
    starts = (now + index * seconds / CLIENTS for index in range(CLIENTS))
    await asyncio.gather(*(download(port, at) for at in starts))
    return asyncio.get_running_loop().time() - now


class SharedFile(Workload):
    name = "shared-file"
    summary = "200 staggered clients fetch 32 MiB of one cold 4 GiB file, at 50 ms a read"
    section = "storage"
    servers = (OURS, *PEERS)
    seconds = 2

    def prepare(self, folder: Path) -> None:
        self.root = folder / "root"
        self.backing = folder / "backing"
        content.write_stamped(content.file_at(self.backing, PATH), SIZE)

    def measure(self, server: str) -> Figures:
        with Volume(self.backing / "slow", self.root / "slow") as volume:
            with Server(server, Setup(self.root)) as running:
                volume.command(f"delay read {DELAY_MS}")
                took = asyncio.run(download_staggered(running.port, self.seconds))
                read = volume.count("bytes_read")
                volume.command("clear")
        return {THROUGHPUT: CLIENTS * WANTED / MIB / took, READ: read / KIB}

    def judge(self, results: Results) -> list[Finding]:
        faster = results.advantage(OURS, PEERS, THROUGHPUT, more_is_better=True)
        thriftier = results.advantage(OURS, PEERS, READ)
        return [
            Finding("our throughput over the best peer's", faster, "x", at_least=1),
            Finding("best peer's bytes read over ours", thriftier, "x", at_least=1),
        ]
