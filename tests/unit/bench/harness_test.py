"""The benchmark's arithmetic, and the checks that keep a wrong reply from becoming a figure."""

import asyncio
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from bench import cgroup, client, content, lanes, processes, scrape, trees, wrk
from bench.errors import BenchError
from bench.report import Finding, Results, percentile
from bench.versions import ChangingFile, Manner
from bench.workloads import cpu, latency, soak


class Arithmetic(unittest.TestCase):
    def test_advantage_compares_each_round_with_the_best_rival(self) -> None:
        runs = {"us": [4.0, 5.0, 90.0], "good": [8.0, 1.0, 270.0], "poor": [16.0, 20.0, 9.0]}
        results = Results({name: [{"x": x} for x in xs] for name, xs in runs.items()})
        self.assertEqual(results.advantage("us", ["poor", "good", "absent"], "x"), 2)
        self.assertEqual(results.best("us", ["poor", "good", "absent"], "x"), "good")
        self.assertEqual(results.advantage("us", ["poor", "good"], "x", more_is_better=True), 0.25)
        self.assertIsNone(results.advantage("us", ["absent"], "x"))
        self.assertIn("| 5 (4 to 90)", results.table())

    def test_a_run_is_repeated_for_the_clients_pauses_and_not_for_its_result(self) -> None:
        def kept(*runs: tuple[float, float]) -> float:
            left = ([lanes.Tally(1, paused, 0, 0, 0, 0, p99, 0, {})] for paused, p99 in runs)
            return latency.undisturbed(lambda: next(left))[0].p99

        self.assertEqual(kept((0, 9), (0, 1)), 9)
        self.assertEqual(kept((0.1, 1), (0, 9), (0, 2)), 9)
        self.assertEqual(kept((0.3, 1), (0.1, 9), (0.2, 1), (0.2, 1), (0.2, 1), (0, 2)), 9)

    def test_a_finding_is_missed_only_beyond_its_target(self) -> None:
        self.assertTrue(Finding("a", 0.99, "x", at_least=1).missed)
        self.assertTrue(Finding("a", 5.1, "ms", at_most=5).missed)
        self.assertFalse(Finding("a", 1, "x", at_least=1).missed)
        self.assertFalse(Finding("a", 0.1, "x").missed)

    def test_an_alternative_excuses_a_miss_only_if_measured_and_met(self) -> None:
        for value, missed in ((1.04, False), (1.06, True), (None, True)):
            other = Finding("b", value, "x", at_most=1.05)
            self.assertEqual(Finding("a", 1, "x", at_least=1.2, alternative=other).missed, missed)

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
            used = processes.cpu_use(leader.pid)
            self.assertGreaterEqual(used.seconds, 0.2)
            self.assertTrue(0 < used.sampled_outside_kernel < used.sampled, used)


class ControlGroups(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_version_1_nests_in_our_own_group(self) -> None:
        parent = cgroup.parent_for("cpu", "2:memory:/a\n1:cpu,cpuacct:/b\n0::/c\n", self.root)
        self.assertEqual(parent, cgroup.Group(self.root / "cpu/b", 1))

    def test_version_2_nests_in_the_nearest_group_that_offers_the_controller(self) -> None:
        for folder, offered in (("", "cpu memory"), ("a", "memory"), ("a/b", "")):
            (self.root / folder).mkdir(exist_ok=True)
            (self.root / folder / "cgroup.subtree_control").write_text(offered)
        parent = cgroup.parent_for("memory", "0::/a/b\n", self.root)
        self.assertEqual(parent, cgroup.Group(self.root / "a", 2))
        self.assertRaises(BenchError, cgroup.parent_for, "io", "0::/a/b\n", self.root)

    def test_held_memory_has_sockets_but_no_page_cache(self) -> None:
        for version, stat in (
            (1, "cache 9000\nrss 100\nshmem 1"),
            (2, "file 9000\nanon 100\nshmem 1\nkernel 20\nslab 9\nkernel_stack 2\nsock 300"),
        ):
            group = cgroup.Group(self.root, version)
            group.write("memory.stat", stat)
            group.write("memory.kmem.usage_in_bytes", 20 if version == 1 else "")
            group.write("memory.kmem.tcp.usage_in_bytes", 300 if version == 1 else "")
            self.assertEqual(sum(group.held_bytes().values()), 421)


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


class SoakChecks(unittest.TestCase):
    def changed_once(self, manner: Manner) -> tuple[ChangingFile, bytes, bytes, float]:
        """The file, its old and new bytes, and a time before the change."""
        file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "a"
        changing = ChangingFile(file, "/local/a", 1000, manner)
        asyncio.run(changing.change())
        old, before = file.read_bytes(), time.monotonic()
        asyncio.run(changing.change())
        return changing, old, file.read_bytes(), before

    def test_a_body_must_be_a_state_that_the_file_had_since_the_request(self) -> None:
        for manner in Manner:
            file, old, new, before = self.changed_once(manner)
            after = time.monotonic()
            for body, sent, right in (
                (new, after, True),
                (old, before, True),
                (old, after, False),
                (new[:-1] + bytes([new[-1] ^ 1]), after, False),
                (new[:300], before, manner == Manner.TRUNCATE),
                (new[:300], after, False),
                (new[:300] + old[300:], before, manner == Manner.OVERWRITE),
                (old[:300] + new[300:], before, False),
            ):
                found = soak.verdict(file, None, client.Reply(200, {}, body), sent)
                self.assertEqual(found, soak.RIGHT if right else soak.WRONG, manner)

    def test_a_range_must_be_the_one_asked_for(self) -> None:
        file, _, new, before = self.changed_once(Manner.RENAME)
        for status, stated, body, expected in (
            (206, "10-19", new[10:20], soak.RIGHT),
            (206, "10-19", new[11:21], soak.WRONG),
            (206, "11-20", new[11:21], soak.WRONG),
            (206, "10-19", new[10:19], soak.WRONG),
            (416, "*", b"", soak.WRONG),
            (503, "*", b"", soak.UNEXPLAINED),
        ):
            reply = client.Reply(status, {"content-range": f"bytes {stated}/{len(new)}"}, body)
            self.assertEqual(soak.verdict(file, range(10, 20), reply, before), expected)

    def test_memory_that_keeps_growing_shows_and_warming_up_does_not(self) -> None:
        def growth(sizes: list[int]) -> float:
            return soak.memory_growth([soak.Usage(size, 0, 0) for size in sizes])

        self.assertEqual(growth([1, 5, 9, 9, 9, 9, 9, 9]), 0)
        self.assertEqual(growth([1, 2, 3, 4, 5, 6, 7, 8]), 4)


if __name__ == "__main__":
    unittest.main()
