"""CPU time over TLS 1.3, with a P-256 certificate."""

import statistics
import subprocess
import time
from abc import abstractmethod
from pathlib import Path

from bench import content, h2load, trees
from bench.configs import OURS, Setup
from bench.errors import BenchError
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.workload import Workload
from bench.workloads.cpu import CPU, THROUGHPUT, WARM_UP_SECONDS, cpu_figures, sample

# OpenSSL 3.0 cannot sendfile without the kernel's TLS, so nginx has one set-up here.
PEERS = ["nginx", "h2o", "caddy"]


def write_certificate(folder: Path) -> Path:
    """One file with both the certificate and its key."""
    file = folder / "pair.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += " -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -keyout - -out -"
    file.write_bytes(subprocess.run(command.split(), capture_output=True, check=True).stdout)
    return file


class TlsWorkload(Workload):
    section = "cpu"
    servers = (OURS, *PEERS)
    protocol = "h2"
    target = 1.0

    setup: Setup
    sequence: list[str]

    @abstractmethod
    def files(self) -> tuple[trees.Tree, list[str]]:
        """With the cycle of paths to ask for."""

    @abstractmethod
    def load(self, port: int, seconds: float) -> h2load.Load:
        """About that long."""

    def prepare(self, folder: Path) -> None:
        self.tree, self.sequence = self.files()
        self.setup = Setup(self.tree.root, certificate=write_certificate(folder))

    def size_of(self, path: str) -> int:
        return self.tree.sizes[path]

    def check_files(self, port: int) -> None:
        """A sample byte for byte, and then the total length of them all."""
        files = sorted(set(self.sequence))
        some = sample(files)
        command = ["curl", "-sf", "--noproxy", "*", "--cacert", str(self.setup.certificate)]
        command += [] if self.protocol == "h2" else ["--http1.1"]
        command += [f"https://127.0.0.1:{port}{path}" for path in some]
        wanted = b"".join(content.file_at(self.setup.root, path).read_bytes() for path in some)
        if subprocess.run(command, capture_output=True).stdout != wanted:
            raise BenchError("what curl fetched is not the files")
        options = ["-c1", f"-n{len(files)}", f"-m{min(len(files), 32)}"]
        whole = h2load.run(port, files, options, self.protocol)
        if whole.body_bytes != sum(map(self.size_of, files)):
            raise BenchError(f"the bodies of all files came to {whole.body_bytes} bytes")

    def requests_served(self, load: h2load.Load) -> float:
        expected = statistics.fmean(map(self.size_of, self.sequence))
        if not load.replies or not 0.9 <= load.body_bytes / load.replies / expected <= 1.1:
            raise BenchError(f"{load.replies} replies had {load.body_bytes} bytes of body")
        return load.replies

    def measure(self, server: str) -> Figures:
        with Server(server, self.setup) as running:
            self.check_files(running.port)
            self.load(running.port, WARM_UP_SECONDS)
            before = running.cpu_use()
            load = self.load(running.port, self.seconds)
            used = running.cpu_use().since(before)
        return cpu_figures(used, self.requests_served(load), load.body_bytes, load.seconds)

    def judge(self, results: Results) -> list[Finding]:
        return [results.against_best(OURS, PEERS, CPU, "CPU", self.target)]


class Http2(TlsWorkload):
    name = "h2"
    summary = "the site over HTTP/2 and TLS; 16 connections of 32 streams"
    target = 1.3

    def files(self) -> tuple[trees.Tree, list[str]]:
        return trees.site(), trees.site_requests()

    def load(self, port: int, seconds: float) -> h2load.Load:
        return h2load.run(port, self.sequence, ["-c16", "-m32", f"-D{1000 * seconds:.0f}ms"])

    def judge(self, results: Results) -> list[Finding]:
        return [*super().judge(results), results.against_best(OURS, ["nginx"], CPU, "CPU", 2)]


class Handshakes(TlsWorkload):
    name = "handshakes"
    summary = "a full TLS handshake for each request of a 1 KiB file; 200 at a time"
    protocol = "http/1.1"

    def files(self) -> tuple[trees.Tree, list[str]]:
        return trees.small_and_large(), ["/small.html"]

    def load(self, port: int, seconds: float) -> h2load.Load:
        loads = []
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            loads.append(h2load.run(port, self.sequence, ["-c200", "-n200"], self.protocol))
        return h2load.Load(
            replies=sum(each.replies for each in loads),
            body_bytes=sum(each.body_bytes for each in loads),
            seconds=sum(each.seconds for each in loads),
        )

    def measure(self, server: str) -> Figures:
        figures = super().measure(server)
        del figures[THROUGHPUT]
        return {**figures, "handshakes a CPU second": 1e6 / figures[CPU]}


class LargeOverTls(TlsWorkload):
    name = "tls-large"
    summary = "one 16 MiB file over HTTP/1.1 and TLS; 16 connections"
    protocol = "http/1.1"

    def files(self) -> tuple[trees.Tree, list[str]]:
        return trees.small_and_large(), ["/large.bin"]

    def load(self, port: int, seconds: float) -> h2load.Load:
        return h2load.run(port, self.sequence, ["-c16", f"-D{1000 * seconds:.0f}ms"], self.protocol)

    def requests_served(self, load: h2load.Load) -> float:
        """The downloads under way at the end count in part."""
        return load.body_bytes / self.size_of(self.sequence[0])
