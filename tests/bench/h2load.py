"""Load over TLS from h2load, on the core that the harness runs on."""

import re
import subprocess
import tempfile
from dataclasses import dataclass

from bench.errors import BenchError

# Offered alone, so that every server does the same cryptography.
CIPHER = "TLS_AES_128_GCM_SHA256"


@dataclass(frozen=True)
class Load:
    replies: int
    body_bytes: int
    seconds: float


def run(port: int, paths: list[str], options: list[str], protocol: str = "h2") -> Load:
    """Each connection asks for the paths in order, and then starts again."""
    with tempfile.NamedTemporaryFile("w", prefix="bench-urls-") as file:
        file.writelines(f"https://127.0.0.1:{port}{path}\n" for path in paths)
        file.flush()
        command = ["h2load", "-t1", f"--tls13-ciphers={CIPHER}", "--groups=X25519", "-i", file.name]
        command += options if protocol == "h2" else [*options, "--h1"]
        result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise BenchError(f"h2load failed: {result.stderr.strip()}")
    return parse(result.stdout, protocol)


def parse(report: str, protocol: str) -> Load:
    def find(pattern: str) -> re.Match[str]:
        if not (match := re.search(pattern, report)):
            raise BenchError(f"h2load did not report `{pattern}`: {report[-600:]}")
        return match

    find(f"Cipher: {CIPHER}")
    find(f"Application protocol: {protocol}")
    find(" 0 failed, 0 errored, 0 timeout")
    find(" 0 3xx, 0 4xx, 0 5xx")
    elapsed = find(r"finished in ([\d.]+)(us|ms|s),")
    return Load(
        replies=int(find(r"(\d+) succeeded")[1]),
        body_bytes=int(find(r"\((\d+)\) data")[1]),
        seconds=float(elapsed[1]) * {"us": 1e-6, "ms": 1e-3, "s": 1}[elapsed[2]],
    )
