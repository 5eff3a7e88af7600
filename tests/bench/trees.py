"""Trees of files that are written once, and kept for later invocations."""

import fcntl
import functools
import os
import random
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from bench import content
from bench.content import GIB, KIB
from bench.errors import BenchError

# Not /tmp, which may be in memory, nor a home folder, which nginx's workers may not enter.
# Raise the number after changing what a tree holds.
STORE = Path(f"/var/tmp/loopserve-bench-{os.getuid()}/1")

# A careful server does not cache a file that was written a moment ago.
SETTLE_SECONDS = 3
AGE_SECONDS = 3600

HUGE_SIZE = 5 * GIB
RANGE_SIZE = 64 * KIB


@dataclass(frozen=True)
class Tree:
    root: Path
    sizes: dict[str, int]  # by URL path

    @property
    def paths(self) -> list[str]:
        return list(self.sizes)


def settle() -> None:
    os.sync()
    time.sleep(SETTLE_SECONDS)


def kept(name: str, write: Callable[[Path], list[str]]) -> Tree:
    """`write` fills a folder and returns its URL paths. The files are then made an hour old."""
    STORE.mkdir(parents=True, exist_ok=True)
    if STORE.parent.lstat().st_uid != os.getuid():
        raise BenchError(f"{STORE.parent} belongs to another user")
    root = STORE / name
    with open(STORE / f"{name}.index", "a+") as index:
        fcntl.flock(index, fcntl.LOCK_EX)
        if index.seek(0, os.SEEK_END) == 0 or not root.is_dir():
            shutil.rmtree(root, ignore_errors=True)
            root.mkdir()
            modified = time.time() - AGE_SECONDS
            lines = []
            for path in write(root):
                os.utime(f"{root}{path}", (modified, modified))
                lines.append(f"{path} {os.stat(f'{root}{path}').st_size}\n")
            settle()
            index.truncate(0)
            index.write("".join(lines))
        index.seek(0)
        return Tree(root, {path: int(size) for path, size in map(str.split, index)})


@functools.cache
def site() -> Tree:
    return kept("site", content.write_site)


@functools.cache
def site_requests() -> list[str]:
    return content.zipf_sample(site().paths, 200_000)


def cold_site() -> Tree:
    """Apart from `site`, whose pages must stay cached."""
    return kept("cold-site", lambda root: content.write_site(root, files=10_000))


def alike(count: int, size: int) -> Tree:
    paths = [f"/{index}.bin" for index in range(count)]
    return kept(f"{count}x{size}", lambda root: [content.write_file(root, p, size) for p in paths])


def write_small_and_large(root: Path) -> list[str]:
    sizes = {"/small.html": KIB, "/large.bin": 16 * content.MIB}
    return [content.write_file(root, path, size) for path, size in sizes.items()]


def small_and_large() -> Tree:
    return kept("small-and-large", write_small_and_large)


def many_files() -> Tree:
    """Those two, and 200,000 files of 1 KiB in 1,000 folders."""

    def write(root: Path) -> list[str]:
        return write_small_and_large(root) + content.write_spread(root, "", [KIB] * 200_000, 1000)

    return kept("many-files", write)


def range_offsets() -> list[int]:
    return random.Random("ranges").sample(range(HUGE_SIZE - RANGE_SIZE), 4096)


def huge_file() -> Tree:
    """Sparse, with data in each of the ranges that are asked for."""

    def write(root: Path) -> list[str]:
        with open(root / "huge.bin", "wb") as file:
            file.truncate(HUGE_SIZE)
            for offset in range_offsets():
                os.pwrite(file.fileno(), random.Random(offset).randbytes(RANGE_SIZE), offset)
        return ["/huge.bin"]

    return kept("huge-file", write)
