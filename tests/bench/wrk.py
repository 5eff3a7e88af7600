"""Load from wrk, on the core that the harness runs on."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchError

CONNECTIONS = 64


@dataclass(frozen=True)
class Load:
    replies: int
    received_bytes: int
    seconds: float


def run(port: int, writes: list[bytes], seconds: int, refused: bool = False) -> Load:
    """Each of `writes` is one request, or the same number of pipelined ones.

    `refused` says whether every reply should have an error status, or none.
    """
    script = Path(__file__).with_suffix(".lua")
    with tempfile.NamedTemporaryFile(prefix="bench-requests-") as file:
        file.write(b"".join(write + b"\0" for write in writes))
        file.flush()
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=60s"]
        command += ["-s", str(script), f"http://127.0.0.1:{port}", "--", file.name]
        result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise BenchError(f"wrk failed: {result.stderr.strip()}")

    replies, received, microseconds, errors, broken = map(int, result.stdout.split()[-5:])
    if errors != (replies if refused else 0) or broken or not replies:
        raise BenchError(f"{replies} replies, {errors} error statuses and {broken} socket errors")
    return Load(replies, received, microseconds / 1e6)
