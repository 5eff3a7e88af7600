"""Clients that hold connections open, and do little else."""

import socket
from contextlib import suppress
from pathlib import Path

from bench import client

TIMEOUT_SECONDS = 10
ESTABLISHED = "01"


def accepted_ports(port: int) -> set[int]:
    """The clients' ports of the connections that the server on `port` still has open.

    A client that does not read cannot tell, since the close waits behind the data.
    """
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return {
        int(row[2][-4:], 16)
        for row in rows
        if int(row[1][-4:], 16) == port and row[3] == ESTABLISHED and row[9] != "0"
    }


class Holders:
    def __init__(self, port: int) -> None:
        self._port = port
        self._sockets: list[socket.socket] = []
        self.replaced = 0

    def __enter__(self) -> "Holders":
        return self

    def __exit__(self, *_: object) -> None:
        for each in self._sockets:
            each.close()

    def add(self, opening: bytes) -> socket.socket:
        connection = socket.socket()
        self._sockets.append(connection)
        connection.settimeout(TIMEOUT_SECONDS)
        connection.connect(("127.0.0.1", self._port))
        # A server may turn these clients away, which `still_open` shows.
        with suppress(ConnectionError):
            connection.sendall(opening)
        return connection

    def add_idle(self, path: str) -> int | None:
        """After one request. Returns its status, if it was answered."""
        with suppress(ConnectionError), self.add(client.request(path)).makefile("rb") as stream:
            head = b""
            while (line := stream.readline()).strip():
                head += line
            if head:
                reply = client.parse_head(head)
                stream.read(int(reply.headers["content-length"]))
                return reply.status
        return None

    def trickle(self, piece: bytes, opening: bytes) -> None:
        """Sends `piece` on each connection, and replaces those that the server has closed."""
        for each in list(self._sockets):
            try:
                each.send(piece)
            except ConnectionError:
                self._sockets.remove(each)
                each.close()
                self.add(opening)
                self.replaced += 1

    def still_open(self, accepted: set[int]) -> int:
        return sum(each.getsockname()[1] in accepted for each in self._sockets)
