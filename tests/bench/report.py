"""Medians, spreads and verdicts, printed as Markdown."""

import math
import statistics
from dataclasses import dataclass, field

# One run's figures, by column.
Figures = dict[str, float]
IN_KERNEL = "in the kernel, %"


def percentile(values: list[float], fraction: float) -> float:
    """By nearest rank, so the result is a value that was observed."""
    return sorted(values)[math.ceil(fraction * len(values)) - 1]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Finding:
    """A figure drawn from the results, with its target if it has one."""

    name: str
    value: float | None
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    # Meeting this one's target instead is enough.
    alternative: "Finding | None" = None
    # For a ratio to the best rival: who that was, and in which column.
    rival: str | None = None
    column: str | None = None

    @property
    def missed(self) -> bool:
        other = self.alternative
        if self.value is None or (other and other.value is not None and not other.missed):
            return False
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def target(self) -> str:
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        text = " and ".join(f"{w} {number(b)}{self.unit}" for w, b in bounds if b is not None)
        if (other := self.alternative) and other.value is not None:
            text += f", or {other.target()} for {other.name}, which is {other.amount()}"
        return text

    def amount(self) -> str:
        return "not measured" if self.value is None else number(self.value) + self.unit

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.name}: not measured with these servers"
        verdict = f" (target {self.target()}: {'MISSED' if self.missed else 'met'})"
        return f"{self.name}: {self.amount()}{verdict if self.target() else ''}"


@dataclass
class Results:
    """Every run of one workload, by server."""

    runs: dict[str, list[Figures]] = field(default_factory=dict)

    def values(self, server: str, column: str) -> list[float]:
        return [run[column] for run in self.runs.get(server, []) if column in run]

    def median(self, server: str, column: str) -> float | None:
        values = self.values(server, column)
        return statistics.median(values) if values else None

    def worst(self, server: str, column: str) -> float | None:
        return max(self.values(server, column), default=None)

    def advantage(
        self, server: str, rivals: list[str], column: str, more_is_better: bool = False
    ) -> float | None:
        """How many times better than the best rival; None if either side did not run.

        It is the median over the rounds, since a machine drifts less within one than between them.
        """
        own = self.values(server, column)
        ratios = [
            statistics.median(
                a / b if more_is_better else b / a for a, b in zip(own, theirs, strict=True)
            )
            for rival in rivals
            if own and (theirs := self.values(rival, column))
        ]
        return min(ratios, default=None)

    def best(self, server: str, rivals: list[str], column: str) -> str | None:
        """The rival over which `server` has the least advantage."""
        ratios = {r: ratio for r in rivals if (ratio := self.advantage(server, [r], column))}
        return min(ratios, key=ratios.__getitem__) if ratios else None

    def against_best(
        self, server: str, rivals: list[str], column: str, what: str, target: float | None
    ) -> Finding:
        rival = self.best(server, rivals, column)
        name = f"{rival or 'the best peer'}'s {what}"
        ratio = self.advantage(server, rivals, column)
        return Finding(f"{name} over ours", ratio, "x", target, rival=rival, column=column)

    def cell(self, server: str, column: str) -> str:
        values = self.values(server, column)
        if not values:
            return ""
        spread = f" ({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
        return number(statistics.median(values)) + spread

    def table(self) -> str:
        columns = list(next(iter(self.runs.values()))[0])
        rows = [["", *columns]]
        rows += [[server, *(self.cell(server, c) for c in columns)] for server in self.runs]
        widths = [max(3, *map(len, cells)) for cells in zip(*rows)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
