import argparse
import functools
import os
import platform
import re
import resource
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Sequence

from bench import configs, processes, publish, record, workloads
from bench.errors import BenchError
from bench.record import Record
from bench.workload import Workload, run_rounds

ENVIRONMENT = """

environment:
  BENCH_BUILD       the build folder with the benchmark's programs (default: build/release)
  BENCH_DAEMON      the daemon to measure (default: the one in that folder)"""


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def names(text: str) -> list[str]:
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    servers = list(dict.fromkeys(name for each in workloads.ALL for name in each.servers))
    sections = list(dict.fromkeys(each.section for each in workloads.ALL))
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Measures loopserve beside other servers. Exits 1 if a target is missed or a\n"
        "run is invalid. docs/benchmarks.md describes the method.",
        epilog="workloads:\n"
        + "\n".join(f"  {w.name:17} {w.summary}" for w in workloads.ALL)
        + ENVIRONMENT,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help=f"or a group: {', '.join(sections)}. Default: all",
    )
    parser.add_argument("--rounds", type=positive, help="runs of each server (most workloads: 7)")
    parser.add_argument("--seconds", type=positive, help="length of a run (most workloads: 2)")
    parser.add_argument(
        "--servers",
        type=names,
        default=servers,
        metavar="A,B",
        help=f"some of: {', '.join(servers)}",
    )
    parser.add_argument(
        "--without", type=names, default=[], metavar="A,B", help="servers to leave out"
    )
    parser.add_argument(
        "--publish",
        action="store_true",
        help="run nothing; rewrite docs/benchmarks.md and its chart from the latest figures",
    )
    arguments = parser.parse_intermixed_args()
    if arguments.publish and arguments.workloads:
        parser.error("--publish runs nothing; run the workloads first")
    for kind, given, known in (
        ("workload", arguments.workloads, [each.name for each in workloads.ALL] + sections),
        ("server", arguments.servers + arguments.without, servers),
    ):
        for name in given:
            if name not in known:
                parser.error(f"{name} is not a {kind}; choose from {', '.join(known)}")
    if len(processes.CORES) < 2:
        parser.error("two cores are needed: one for the server and one for the load")
    arguments.servers = [name for name in arguments.servers if name not in arguments.without]
    return arguments


@functools.cache
def version_of(program: str) -> str:
    command = configs.VERSION_COMMANDS[program]
    output = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    version = re.search(r"\d+(\.\d+)+", output)
    return f"{program} {version[0] if version else output.strip()}"


def describe_platform(servers: Sequence[str]) -> list[str]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    machine = f"{model[1] if model else platform.machine()}, {len(processes.CORES)} cores"
    kernel = f"Linux {platform.release().partition('-')[0]}"
    used = [p for p in configs.VERSION_COMMANDS if any(name.startswith(p) for name in servers)]
    return [machine, kernel, *map(version_of, used)]


def run_and_report(workload: Workload) -> Record:
    heading = f"\n### {workload.name}\n\n{workload.summary}; "
    blank = Record(workload.name, workload.runs(), describe_platform(workload.servers))
    try:
        results = run_rounds(workload)
    except BenchError as error:
        print(f"{heading}INVALID: {error}", flush=True)
        return replace(blank, invalid=str(error))
    findings = workload.judge(results)
    print(f"{heading}median (and range) of {workload.runs()}.\n")
    print(results.table(), "", *(f"- {finding}" for finding in findings), sep="\n", flush=True)
    return replace(blank, results=results, findings=findings)


def main() -> int:
    arguments = parse_arguments()
    if arguments.publish:
        records = record.load_all()
        publish.publish(workloads.ALL, records)
        print(f"Rewrote {publish.PAGE} and its chart, with new rows for: {', '.join(records)}")
        return 0

    # Whatever the harness starts inherits these; a server is then moved to its own core.
    os.sched_setaffinity(0, {processes.LOAD_CORE})
    resource.setrlimit(resource.RLIMIT_NOFILE, (configs.descriptor_limit(),) * 2)
    os.umask(0o022)
    # Servers have sessions of their own, so only unwinding ends them.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    print(*describe_platform(arguments.servers), sep="; ", flush=True)
    chosen = set(arguments.workloads)
    outcomes = {}
    for workload in workloads.ALL:
        servers = [name for name in workload.servers if name in arguments.servers]
        if servers and (not chosen or chosen & {workload.name, workload.section}):
            workload.servers = servers
            workload.rounds = arguments.rounds or workload.rounds
            workload.seconds = arguments.seconds or workload.seconds
            outcome = run_and_report(workload)
            outcome.save()
            outcomes[workload.name] = outcome.passed
    if not outcomes:
        sys.exit("None of those servers takes part in those workloads.")
    failed = [name for name, passed in outcomes.items() if not passed]
    if failed:
        print(f"\nMissed or invalid: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
