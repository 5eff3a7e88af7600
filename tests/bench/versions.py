"""Files that keep changing, and whether a reply is something that one of them really held."""

import asyncio
import enum
import math
import os
import random
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.content import MIB

LARGEST = 6 * MIB
REMEMBERED_SECONDS = 120


class Manner(enum.Enum):
    RENAME = "rename"
    TRUNCATE = "truncate"
    OVERWRITE = "overwrite"


@cache
def noise() -> bytes:
    """Every version is a stretch of this, so a long history takes no memory."""
    return random.Random("versions").randbytes(LARGEST + MIB)


@dataclass
class Version:
    offset: int
    size: int
    begun: float
    finished: float = math.inf
    gone: float = math.inf

    def part(self, start: int, length: int) -> bytes:
        return noise()[self.offset + start : self.offset + min(start + length, self.size)]


def common_prefix(a: bytes, b: bytes) -> int:
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


class ChangingFile:
    def __init__(self, file: Path, url: str, typical_size: int, manner: Manner) -> None:
        self.url = url
        self.typical_size = typical_size
        self.manner = manner
        self.versions: list[Version] = []
        self._file = file
        self._random = random.Random(url)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()

    async def change(self) -> None:
        size = self.typical_size
        if self.manner != Manner.OVERWRITE:
            size = self._random.randint(size // 2, size)
        version = Version(self._random.randrange(MIB), size, time.monotonic())
        self.versions = [v for v in self.versions if v.gone > version.begun - REMEMBERED_SECONDS]
        self.versions.append(version)
        if self.manner == Manner.RENAME:
            self._rename(version.part(0, size))
        else:
            await self._write_in_place(version.part(0, size))
        version.finished = time.monotonic()
        if len(self.versions) > 1:
            self.versions[-2].gone = version.finished

    def _rename(self, data: bytes) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_bytes(data)
        # The daemon sends an old file with sendfile, and copies a recent one.
        if self._random.random() < 0.5:
            os.utime(draft, (time.time() - 3600,) * 2)
        draft.rename(self._file)

    async def _write_in_place(self, data: bytes) -> None:
        with open(self._file, "wb" if self.manner == Manner.TRUNCATE else "r+b", 0) as output:
            output.write(data[: len(data) // 2])
            await asyncio.sleep(self._random.uniform(0, 0.01))
            output.write(data[len(data) // 2 :])

    def held(self, body: bytes, start: int, size: int, since: float) -> bool:
        """Whether, at some time after `since`, the file had that size and `body` at `start`."""
        for old, new in zip([None, *self.versions], self.versions):
            if new.gone < since:
                continue
            if size == new.size and body == new.part(start, len(body)):
                return True
            if old and new.finished >= since and self._held_midway(body, start, size, old, new):
                return True
        return False

    def _held_midway(self, body: bytes, start: int, size: int, old: Version, new: Version) -> bool:
        """A write in place goes from front to back, and the file can be read at any point."""
        written = new.part(start, len(body))
        if self.manner == Manner.TRUNCATE:
            return size <= new.size and body == written
        if self.manner == Manner.RENAME or size != new.size:
            return False
        edge = common_prefix(body, written)
        return body[edge:] == old.part(start, len(body))[edge:]
