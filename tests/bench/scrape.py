"""Reads loopserve's own metrics."""

import asyncio
import re
import time
from dataclasses import dataclass

from bench import client
from bench.errors import BenchError

SAMPLE = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)


@dataclass(frozen=True)
class Scrape:
    text: str
    at: float

    @staticmethod
    def take(admin_port: int) -> "Scrape":
        began = time.monotonic()
        reply = asyncio.run(client.fetch(admin_port, "/metrics"))
        return Scrape(reply.body.decode(), (began + time.monotonic()) / 2)

    def by_label(self, metric: str, label: str) -> dict[str, float]:
        values = {
            dict(re.findall(r'(\w+)="([^"]*)"', labels))[label]: float(value)
            for name, labels, value in SAMPLE.findall(self.text)
            if name == metric
        }
        if not values:
            raise BenchError(f"/metrics has no {metric}")
        return values


def increase(before: Scrape, after: Scrape, metric: str, label: str) -> dict[str, float]:
    earlier = before.by_label(metric, label)
    return {key: value - earlier[key] for key, value in after.by_label(metric, label).items()}


def quantile_bound(before: Scrape, after: Scrape, histogram: str, quantile: float) -> float:
    """The upper edge of the bucket that holds the quantile of what came between two scrapes."""
    buckets = increase(before, after, f"{histogram}_bucket", "le")
    if buckets["+Inf"] == 0:
        raise BenchError(f"{histogram} took no samples")
    return min(
        float(edge) for edge, count in buckets.items() if count >= quantile * buckets["+Inf"]
    )
