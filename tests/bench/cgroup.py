"""A control group for one run, in version 1 or 2."""

import os
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from bench.content import GIB
from bench.errors import BenchError

ROOT = Path("/sys/fs/cgroup")
PERIOD_MICROSECONDS = 100_000


@dataclass(frozen=True)
class Group:
    folder: Path
    version: int

    def write(self, name: str, value: object) -> None:
        (self.folder / name).write_text(str(value))

    def table(self, name: str) -> dict[str, int]:
        lines = (self.folder / name).read_text().splitlines()
        return {key: int(value) for key, value in map(str.split, lines)}

    def held_bytes(self) -> dict[str, int]:
        """All but the page cache. The kernel calls a socket's inode reclaimable, so all counts."""
        stat = self.table("memory.stat")
        if self.version == 1:
            own = stat["rss"]
            kernel = int((self.folder / "memory.kmem.usage_in_bytes").read_text())
            sockets = int((self.folder / "memory.kmem.tcp.usage_in_bytes").read_text())
        else:
            own, sockets = stat["anon"], stat["sock"]
            kernel = stat.get("kernel", stat["slab"] + stat["kernel_stack"])
        return {"process": own + stat["shmem"], "kernel": kernel, "socket buffers": sockets}

    def oom_kills(self) -> int:
        name = "memory.oom_control" if self.version == 1 else "memory.events"
        return self.table(name)["oom_kill"]


def parent_for(controller: str, membership: str, root: Path = ROOT) -> Group:
    """Our own group, given /proc/self/cgroup.

    In version 2 a group with processes has no controllers for its children, so there it is the
    nearest ancestor that has.
    """
    homes = {
        name: path.lstrip("/")
        for _, names, path in (line.split(":", 2) for line in membership.splitlines())
        for name in names.split(",")
    }
    if controller in homes:
        return Group(root / controller / homes[controller], 1)
    home = Path(homes.get("", ""))
    for folder in (root / each for each in (home, *home.parents)):
        if controller in (folder / "cgroup.subtree_control").read_text().split():
            return Group(folder, 2)
    raise BenchError(f"no cgroup offers the {controller} controller")


@contextmanager
def child(controller: str) -> Iterator[Group]:
    parent = parent_for(controller, Path("/proc/self/cgroup").read_text())
    group = Group(parent.folder / f"loopserve-bench-{os.getpid()}", parent.version)
    try:
        group.folder.mkdir()
    except OSError as error:
        raise BenchError(f"cannot make a cgroup; this workload needs root: {error}") from error
    try:
        yield group
    finally:
        group.folder.rmdir()


@contextmanager
def memory_limit(limit: int) -> Iterator[Group]:
    with child("memory") as group:
        if group.version == 1:
            group.write("memory.limit_in_bytes", limit)
            group.write("memory.swappiness", 0)
            # Socket buffers are counted apart, and only once they have a limit.
            group.write("memory.kmem.tcp.limit_in_bytes", GIB)
        else:
            group.write("memory.max", limit)
            if (group.folder / "memory.swap.max").exists():
                group.write("memory.swap.max", 0)
        yield group


@contextmanager
def cpu_limit(cores: float) -> Iterator[Group]:
    with child("cpu") as group:
        quota = round(cores * PERIOD_MICROSECONDS)
        group.write("cpu.cfs_quota_us" if group.version == 1 else "cpu.max", quota)
        yield group
