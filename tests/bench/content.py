"""The files that are served. They are seeded, so every run serves the same bytes."""

import itertools
import math
import random
from pathlib import Path

KIB = 1024
MIB = KIB * KIB
GIB = KIB * MIB


def file_at(root: Path, url_path: str) -> Path:
    return root / url_path.lstrip("/")


def write_file(root: Path, url_path: str, size: int) -> str:
    file = file_at(root, url_path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(random.Random(url_path).randbytes(size))
    return url_path


def write_spread(root: Path, prefix: str, sizes: list[int], folders: int) -> list[str]:
    """Neighbours in the list are in different folders, since a folder serialises its lookups."""
    return [
        write_file(root, f"{prefix}/{index % folders}/{index}.html", size)
        for index, size in enumerate(sizes)
    ]


def write_site(root: Path, files: int = 20_000) -> list[str]:
    """Files of log-normal size, with a median of 4 KiB."""
    generator = random.Random("sizes")
    sizes = (generator.lognormvariate(math.log(4 * KIB), 1.2) for _ in range(files))
    return write_spread(root, "", [min(math.ceil(size), MIB) for size in sizes], folders=200)


def zipf_sample(paths: list[str], count: int) -> list[str]:
    """The nth path is drawn 1/n times as often as the first."""
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(paths) + 1)))
    return random.Random("requests").choices(paths, cum_weights=weights, k=count)


def stamp_at(offset: int) -> int:
    return offset // MIB % 255 + 1


def write_stamped(file: Path, size: int) -> None:
    """A sparse file in which the first byte of each MiB tells its position."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "wb") as output:
        output.truncate(size)
        for offset in range(0, size, MIB):
            output.seek(offset)
            output.write(bytes([stamp_at(offset)]))


def stamps_match(piece: bytes | memoryview, offset: int) -> bool:
    """Whether `piece` has the stamps that belong at `offset` of a stamped file."""
    positions = range(-offset % MIB, len(piece), MIB)
    return all(piece[position] == stamp_at(offset + position) for position in positions)
