"""The latest figures of each workload, kept from one invocation to the next."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.configs import REPOSITORY
from bench.report import Finding, Results

FOLDER = REPOSITORY / "build/bench"


def finding_from(saved: dict[str, Any]) -> Finding:
    other = saved.pop("alternative")
    return Finding(**saved, alternative=other and finding_from(other))


@dataclass(frozen=True)
class Record:
    workload: str
    runs: str  # how many, and how long
    platform: list[str]  # the machine, and each program's version
    results: Results = field(default_factory=Results)
    findings: list[Finding] = field(default_factory=list)
    invalid: str | None = None  # the reason

    @property
    def passed(self) -> bool:
        return self.invalid is None and not any(finding.missed for finding in self.findings)

    def save(self, folder: Path = FOLDER) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{self.workload}.json").write_text(json.dumps(asdict(self), indent=1))


def load_all(folder: Path = FOLDER) -> dict[str, Record]:
    records = {}
    for file in sorted(folder.glob("*.json")):
        saved = json.loads(file.read_text())
        saved["results"] = Results(**saved["results"])
        saved["findings"] = list(map(finding_from, saved["findings"]))
        records[file.stem] = Record(**saved)
    return records
