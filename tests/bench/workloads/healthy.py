"""Whether the instruments are silent when all is well, and quick to answer when it is not."""

import asyncio
import statistics
import time

from bench import client, scrape, wrk
from bench.configs import OURS, Setup
from bench.errors import BenchError
from bench.report import Figures, Finding, Results
from bench.server import Server
from bench.workloads.instruments import OursAlone

OWN_STALLS = "cpu and blocked stalls"
FINDINGS = "findings"
SLOWEST_SCRAPE = "slowest scrape in a stall, ms"
STALL_SHOWN = "stall shown, s"
STALL_SECONDS = 5


async def scrape_during_stall(admin_port: int) -> Figures:
    drill = f"POST /debug/drill?kind=sleep&phase=check&ms={STALL_SECONDS * 1000} HTTP/1.1\r\n"
    milliseconds: list[float] = []
    async with client.connect(admin_port) as admin:
        (reply,) = await admin.exchange([f"{drill}Host: localhost\r\n\r\n".encode()])
        if reply.status != 202:
            raise BenchError(f"the drill got {reply.status}")
        last_scrape = time.monotonic() + STALL_SECONDS - 0.3
        while not milliseconds or time.monotonic() < last_scrape:
            await asyncio.sleep(0.1)
            began = time.monotonic()
            reply = await admin.get("/metrics")
            milliseconds.append((time.monotonic() - began) * 1000)
    samples = {name: value for name, _, value in scrape.SAMPLE.findall(reply.body.decode())}
    return {
        "median scrape in a stall, ms": statistics.median(milliseconds),
        SLOWEST_SCRAPE: max(milliseconds),
        STALL_SHOWN: float(samples["loopserve_loop_current_stall_seconds"]),
    }


class Healthy(OursAlone):
    name = "healthy"
    summary = "a loaded minute with no false alarm, then /metrics during a 5 s stall"
    seconds = 60
    rounds = 1

    def measure(self, server: str) -> Figures:
        with Server(server, Setup(self.root, our_flags=("--drills",))) as running:
            asyncio.run(client.check_files(running.port, self.root, [self.path]))
            load = wrk.run(running.port, [client.request(self.path)], self.seconds)
            after = scrape.Scrape.take(running.place.admin_port)
            stalls = after.by_label("loopserve_loop_stalls_total", "cause")
            return {
                "requests a second": load.replies / load.seconds,
                OWN_STALLS: stalls["cpu"] + stalls["blocked"],
                "starved stalls": stalls["starved"],
                FINDINGS: sum(after.by_label("loopserve_doctor_findings", "kind").values()),
                **asyncio.run(scrape_during_stall(running.place.admin_port)),
            }

    def judge(self, results: Results) -> list[Finding]:
        shown = min(results.values(OURS, STALL_SHOWN))
        return [
            Finding(OWN_STALLS, results.worst(OURS, OWN_STALLS), "", at_most=0),
            Finding(FINDINGS, results.worst(OURS, FINDINGS), "", at_most=0),
            Finding("slowest scrape", results.worst(OURS, SLOWEST_SCRAPE), " ms", at_most=10),
            Finding("stall in the last scrape", shown, " s", at_least=STALL_SECONDS - 1),
        ]
