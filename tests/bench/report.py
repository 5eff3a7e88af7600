"""Medians, spreads and verdicts, printed as Markdown."""

import math
import statistics
from dataclasses import dataclass, field

# One run's figures, by column.
Figures = dict[str, float]


def percentile(values: list[float], fraction: float) -> float:
    """By nearest rank, so the result is a value that was observed."""
    return sorted(values)[math.ceil(fraction * len(values)) - 1]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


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
        """How many times better than the best rival's median; None if either side did not run."""
        own = self.median(server, column)
        theirs = [m for rival in rivals if (m := self.median(rival, column)) is not None]
        if own is None or not theirs:
            return None
        return own / max(theirs) if more_is_better else min(theirs) / own

    def _cell(self, server: str, column: str) -> str:
        values = self.values(server, column)
        if not values:
            return ""
        spread = f" ({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
        return number(statistics.median(values)) + spread

    def table(self) -> str:
        columns = list(next(iter(self.runs.values()))[0])
        rows = [["", *columns]]
        rows += [[server, *(self._cell(server, c) for c in columns)] for server in self.runs]
        widths = [max(3, *map(len, cells)) for cells in zip(*rows)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


@dataclass(frozen=True)
class Finding:
    """A figure drawn from the results, with its target if it has one."""

    name: str
    value: float | None
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        if self.value is None:
            return False
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.name}: not measured with these servers"
        text = f"{self.name}: {number(self.value)}{self.unit}"
        for words, bound in (("at least", self.at_least), ("at most", self.at_most)):
            if bound is not None:
                verdict = "MISSED" if self.missed else "met"
                text += f" (target {words} {number(bound)}{self.unit}: {verdict})"
        return text
