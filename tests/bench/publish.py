"""Rewrites the results in docs/benchmarks.md from saved figures, and draws its chart.

A workload with no saved figures keeps its row. The chart is drawn from the rows, so the two agree.
"""

import re
from pathlib import Path
from typing import Sequence

from bench import chart
from bench.configs import OURS, REPOSITORY
from bench.errors import BenchError
from bench.record import Record
from bench.report import IN_KERNEL, Finding, number
from bench.workload import Workload

PAGE = REPOSITORY / "docs/benchmarks.md"
CHARTED = {"cpu": "CPU time per request", "latency": "p99 latency"}
RATIO_COLUMNS = ["Workload", "loopserve", "Best peer", "Ratio", "Target", "Others", "Runs"]
PLAIN_COLUMNS = ["Workload", "Targets", "Figures", "Runs"]

Row = list[str]


def verdict(finding: Finding) -> str:
    return f"{finding.target()}: {'**missed**' if finding.missed else 'met'}"


def sentences(findings: list[Finding]) -> list[str]:
    return [
        f"{each.name}: {each.amount()}" + (f" ({verdict(each)})" if each.target() else "")
        for each in findings
        if each.value is not None
    ]


def ratio_cells(record: Record) -> Row:
    main, *rest = record.findings
    if main.value is None or main.rival is None or main.column is None:
        return ["", "", "", "not run beside a peer", ""]
    results, column = record.results, main.column
    others = [
        f"{server} {number(median)}"
        for server in results.runs
        if server not in (OURS, main.rival) and (median := results.median(server, column))
    ]
    share = results.median(OURS, IN_KERNEL)
    return [
        results.cell(OURS, column) + (f"; {share:.0f}% kernel" if share is not None else ""),
        f"{main.rival} {results.cell(main.rival, column)}",
        main.amount(),
        "; ".join([verdict(main) if main.target() else "none", *sentences(rest)]),
        ", ".join(others),
    ]


def plain_cells(record: Record) -> Row:
    results = record.results
    figures = [
        (f"**{server}** " if len(results.runs) > 1 else "")
        + "; ".join(f"{column}: {results.cell(server, column)}" for column in runs[0])
        for server, runs in results.runs.items()
    ]
    return ["<br>".join(sentences(record.findings)), "<br>".join(figures)]


def row_of(record: Record, columns: Row) -> Row:
    if record.invalid is not None:
        reason = " ".join(record.invalid.replace("|", "/").split())
        cells = [f"**Invalid**: {reason}"] + [""] * (len(columns) - 3)
    else:
        cells = ratio_cells(record) if columns == RATIO_COLUMNS else plain_cells(record)
    return [f"`{record.workload}`", *cells, record.runs]


def bar_of(row: Row) -> chart.Bar | None:
    cells = dict(zip(RATIO_COLUMNS, row))
    if not cells["Ratio"]:
        return None
    target = re.match(r"at least ([\d.]+)x", cells["Target"])
    return chart.Bar(
        name=cells["Workload"].strip("`"),
        ratio=float(cells["Ratio"].rstrip("x").replace(",", "")),
        target=float(target[1]) if target else None,
        missed="**missed**" in cells["Target"],
    )


def around(page: str, marker: str) -> tuple[str, str, str]:
    """The text before, between and after a pair of markers."""
    match = re.fullmatch(f"(.*<!-- {marker} -->\n)(.*)(<!-- /{marker} -->.*)", page, re.DOTALL)
    if not match:
        raise BenchError(f"the page lacks the markers <!-- {marker} --> and <!-- /{marker} -->")
    return match[1], match[2], match[3]


def publish(workloads: Sequence[Workload], records: dict[str, Record], file: Path = PAGE) -> None:
    page = file.read_text()
    groups = {}
    for section in dict.fromkeys(each.section for each in workloads):
        columns = RATIO_COLUMNS if section in CHARTED else PLAIN_COLUMNS
        before, table, after = around(page, section)
        lines = [line for line in table.splitlines() if line.startswith("| `")]
        kept = {row[0].strip("`"): row for row in (line[2:-2].split(" | ") for line in lines)}
        rows = [
            row_of(records[each.name], columns) if each.name in records else kept[each.name]
            for each in workloads
            if each.section == section and (each.name in records or each.name in kept)
        ]
        lines = [f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows)]
        page = before + "\n".join(["", *lines, "", after])
        if section in CHARTED:
            groups[CHARTED[section]] = [bar for row in rows if (bar := bar_of(row))]

    if records:
        before, _, after = around(page, "platform")
        parts = dict.fromkeys(part for record in records.values() for part in record.platform)
        page = f"{before}Measured on: {'; '.join(parts)}.\n{after}"
    file.write_text(page)
    file.with_suffix(".svg").write_text(chart.draw(groups))
