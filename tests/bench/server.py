"""One run of one server, from its start to its end."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from bench import processes
from bench.configs import COMMANDS, Place, Setup
from bench.errors import BenchError

PATIENCE_SECONDS = 30


def free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


class Server:
    def __init__(self, name: str, setup: Setup) -> None:
        self.name = name
        self._folder = tempfile.TemporaryDirectory(prefix="bench-server-")
        self.place = Place(Path(self._folder.name), *free_ports())
        self.port = self.place.port
        self._stderr = self.place.folder / "stderr"
        command = processes.on_server_core(COMMANDS[name](setup, self.place))
        if setup.cgroup:
            command = processes.in_cgroup(setup.cgroup, command)
        with open(self.place.access_log, "ab") as stdout, open(self._stderr, "ab") as stderr:
            self.started_at = time.perf_counter()
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={"PATH": os.environ["PATH"], "HOME": self._folder.name},
                start_new_session=True,
            )
        self.pid = self._process.pid

    def __enter__(self) -> "Server":
        deadline = time.monotonic() + PATIENCE_SECONDS
        try:
            while self._process.poll() is None and time.monotonic() < deadline:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                    return self
                time.sleep(0.0002)
            raise BenchError(f"did not start: {self._stderr.read_text()[-2000:]}")
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()

    def cpu_use(self) -> processes.CpuUse:
        if self._process.poll() is not None:
            raise BenchError(f"ended during the run: {self._stderr.read_text()[-2000:]}")
        return processes.cpu_use(self.pid)

    def stop(self) -> None:
        """Lets the server flush its log and end. The log remains until the context is left."""
        self._process.terminate()
        try:
            self._process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()
