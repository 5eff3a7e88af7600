"""Placing processes on cores, and reading what they have used."""

import os
import time
from dataclasses import astuple, dataclass
from pathlib import Path

# Read once, before the harness confines itself to the load's core.
CORES = sorted(os.sched_getaffinity(0))
SERVER_CORE = CORES[0]
LOAD_CORE = CORES[-1]


def on_server_core(command: list[str]) -> list[str]:
    return ["taskset", "--cpu-list", str(SERVER_CORE), *command]


def on_all_cores(command: list[str]) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, CORES)), *command]


def in_cgroup(folder: Path, command: list[str]) -> list[str]:
    """Joins before the program starts, since a server may size itself by the group's limits."""
    return ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(folder / "cgroup.procs"), *command]


def session_members(leader: int) -> list[int]:
    """The processes in the session that `leader` began: a server and its workers."""
    members = []
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        try:
            if os.getsid(pid) == leader:
                members.append(pid)
        except ProcessLookupError:
            continue
    return members


@dataclass(frozen=True)
class CpuUse:
    seconds: float
    # The kernel divides the time by what it finds running at each tick.
    sampled: float
    sampled_outside_kernel: float

    def since(self, before: "CpuUse") -> "CpuUse":
        return CpuUse(*(now - then for now, then in zip(astuple(self), astuple(before))))


def cpu_use(leader: int) -> CpuUse:
    """Of every thread in the session, including threads that have ended.

    /proc counts in ticks of 10 ms, and a process's CPU clock in nanoseconds. Python lacks
    clock_getcpuclockid(3), so the clocks' ids are made here as the kernel defines them.
    """
    members = session_members(leader)
    return CpuUse(
        *(sum(time.clock_gettime((~pid << 3) | kind) for pid in members) for kind in (2, 0, 1))
    )


def status_number(pid: int, field: str) -> int:
    """A field of /proc/PID/status, such as Threads, or VmRSS in KiB."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def bytes_from_disk(leader: int) -> int:
    """What the session's reads could not find in the page cache."""
    texts = (Path(f"/proc/{pid}/io").read_text() for pid in session_members(leader))
    return sum(int(text.partition("\nread_bytes:")[2].split()[0]) for text in texts)
