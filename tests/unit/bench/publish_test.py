"""Saved figures, on their way to the page and the chart."""

import shutil
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from bench import publish, record, workloads
from bench.report import Results
from bench.workloads import cpu


def small_record(ours: float) -> record.Record:
    runs = {"h2o": [6.0] * 3, "nginx": [7.0] * 3, "floor": [2.0] * 3}
    runs["loopserve"] = [ours, ours - 1, ours + 1]
    results = Results({name: [{cpu.CPU: x} for x in xs] for name, xs in runs.items()})
    return record.Record("small", "3 × 2 s", ["h2o 9.9"], results, cpu.Small().judge(results))


class Publishing(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = Path(shutil.copy(publish.PAGE, self.folder))

    def publish(self, *records: record.Record) -> list[str]:
        for each in records:
            each.save(self.folder)
        publish.publish(workloads.ALL, record.load_all(self.folder), self.page)
        return self.page.read_text().splitlines()

    def results_row(self, saved: record.Record) -> str:
        return next(line for line in self.publish(saved) if line.startswith("| `small` |"))

    def test_the_page_and_the_chart_in_the_repository_agree(self) -> None:
        self.assertEqual(self.publish(), publish.PAGE.read_text().splitlines())
        chart, published = (page.with_suffix(".svg") for page in (self.page, publish.PAGE))
        self.assertEqual(chart.read_text(), published.read_text())

    def test_only_the_rows_with_saved_figures_change(self) -> None:
        before = self.publish()
        platform, row = (line for line in self.publish(small_record(4)) if line not in before)
        self.assertEqual(platform, "Measured on: h2o 9.9.")
        self.assertIn("| 4 (3 to 5) | h2o 6 (6 to 6) | 1.5x | at least 1.2x", row)
        self.assertIn(": met | nginx 7, floor 2 | 3 × 2 s |", row)

    def test_a_loss_is_shown_in_both(self) -> None:
        self.assertIn("**missed**", self.results_row(small_record(48)))
        words = list(ElementTree.parse(self.page.with_suffix(".svg")).getroot().itertext())
        self.assertEqual(words[words.index("small") + 2], "0.12x")

    def test_an_invalid_run_replaces_an_older_figure(self) -> None:
        self.publish(small_record(4))
        row = self.results_row(replace(small_record(4), invalid="a |\nb"))
        self.assertIn("**Invalid**: a / b", row)
        self.assertNotIn("1.5x", row)
        self.assertIn(row, self.publish())


if __name__ == "__main__":
    unittest.main()
