"""The benchmark's arithmetic, and the checks that keep a wrong reply from becoming a figure."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from bench import client, content, processes, scrape, trees, wrk
from bench.errors import BenchError
from bench.report import Finding, Results, percentile
from bench.workloads import cpu


class Arithmetic(unittest.TestCase):
    def test_advantage_compares_medians_with_the_best_rival(self) -> None:
        runs = {"us": [4.0, 5.0, 90.0], "good": [10.0, 1.0, 11.0], "poor": [20.0]}
        results = Results({name: [{"x": x} for x in xs] for name, xs in runs.items()})
        self.assertEqual(results.advantage("us", ["poor", "good", "absent"], "x"), 2)
        self.assertEqual(results.advantage("us", ["poor", "good"], "x", more_is_better=True), 0.25)
        self.assertIsNone(results.advantage("us", ["absent"], "x"))
        self.assertIn("| 5 (4 to 90)", results.table())

    def test_a_finding_is_missed_only_beyond_its_target(self) -> None:
        self.assertTrue(Finding("a", 0.99, "x", at_least=1).missed)
        self.assertTrue(Finding("a", 5.1, "ms", at_most=5).missed)
        self.assertFalse(Finding("a", 1, "x", at_least=1).missed)
        self.assertFalse(Finding("a", 0.1, "x").missed)

    def test_percentile_is_an_observed_value(self) -> None:
        self.assertEqual(percentile([float(n) for n in range(200, 0, -1)], 0.99), 198)

    def test_a_quantile_covers_only_what_came_between_two_scrapes(self) -> None:
        def histogram(*counts: int) -> scrape.Scrape:
            pairs = zip(["0.001", "0.01", "+Inf"], counts)
            return scrape.Scrape("".join(f'h_bucket{{le="{e}"}} {n}\n' for e, n in pairs), 0)

        before, after = histogram(9000, 9000, 9000), histogram(9098, 9100, 9100)
        self.assertEqual(scrape.quantile_bound(before, after, "h", 0.99), 0.01)
        with self.assertRaisesRegex(BenchError, "no samples"):
            scrape.quantile_bound(before, before, "h", 0.99)


BUSY_WORKER = """
import os, sys, threading, time
def spin():
    while time.thread_time() < 0.2: pass
if os.fork() == 0:
    thread = threading.Thread(target=spin)
    thread.start()
    thread.join()
    print(flush=True)
sys.stdin.read()
"""


class Accounting(unittest.TestCase):
    def test_cpu_time_includes_the_ended_threads_of_workers(self) -> None:
        with subprocess.Popen(
            [sys.executable, "-c", BUSY_WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as leader:
            assert leader.stdout is not None
            leader.stdout.readline()
            self.assertEqual(len(processes.session_members(leader.pid)), 2)
            self.assertGreaterEqual(processes.cpu_seconds(leader.pid), 0.2)


class ReplyChecks(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_a_body_must_be_the_file(self) -> None:
        path = content.write_file(self.folder, "/a", 10)
        body = (self.folder / "a").read_bytes()
        client.expect_file(client.Reply(200, {}, body), self.folder, path)
        for wrong in (client.Reply(200, {}, body[::-1]), client.Reply(404, {}, body)):
            self.assertRaises(BenchError, client.expect_file, wrong, self.folder, path)

    def test_a_load_must_carry_the_bodies_asked_for(self) -> None:
        with_bodies, without = wrk.Load(10_000, 12_500_000, 1), wrk.Load(10_000, 1_500_000, 1)
        for workload, right, wrong in (
            (cpu.Small(), with_bodies, without),
            (cpu.Revalidate(), without, with_bodies),
        ):
            workload.use(trees.Tree(self.folder, {"/a": 1024}), ["/a"])
            workload.check_load(right)
            self.assertRaises(BenchError, workload.check_load, wrong)

    def test_stamps_show_bytes_from_the_wrong_offset(self) -> None:
        content.write_stamped(self.folder / "a", 3 * content.MIB)
        piece = (self.folder / "a").read_bytes()[5:]
        self.assertTrue(content.stamps_match(piece, 5))
        self.assertFalse(content.stamps_match(piece, 6))
        self.assertFalse(content.stamps_match(piece, 5 + content.MIB))


if __name__ == "__main__":
    unittest.main()
