import argparse
import os
import platform
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

from bench import configs, processes, workloads
from bench.errors import BenchError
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
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Measures loopserve beside other servers. Exits 1 if a target is missed or a\n"
        "run is invalid. docs/benchmarks.md describes the method.",
        epilog="workloads:\n"
        + "\n".join(f"  {w.name:17} {w.summary}" for w in workloads.ALL)
        + ENVIRONMENT,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--rounds", type=positive, help="runs of each server (most workloads: 3)")
    parser.add_argument("--seconds", type=positive, help="length of a run (most workloads: 5)")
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
    arguments = parser.parse_intermixed_args()
    for kind, given, known in (
        ("workload", arguments.workloads, [each.name for each in workloads.ALL]),
        ("server", arguments.servers + arguments.without, servers),
    ):
        for name in given:
            if name not in known:
                parser.error(f"{name} is not a {kind}; choose from {', '.join(known)}")
    if len(processes.CORES) < 2:
        parser.error("two cores are needed: one for the server and one for the load")
    arguments.servers = [name for name in arguments.servers if name not in arguments.without]
    return arguments


def describe_machine(servers: list[str]) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    parts = [model[1] if model else platform.machine(), f"Linux {platform.release()}"]
    for program, command in configs.VERSION_COMMANDS.items():
        if any(server.startswith(program) for server in servers):
            output = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
            version = re.search(r"\d+(\.\d+)+", output)
            parts.append(f"{program} {version[0] if version else output.strip()}")
    return "; ".join(parts)


def run_and_report(workload: Workload) -> bool:
    """Whether the runs were valid and met their targets."""
    heading = f"\n### {workload.name}\n\n{workload.summary}; "
    try:
        results = run_rounds(workload)
    except BenchError as error:
        print(f"{heading}INVALID: {error}", flush=True)
        return False
    findings = workload.judge(results)
    print(f"{heading}median (and range) of {workload.runs()}.\n")
    print(results.table(), "", *(f"- {finding}" for finding in findings), sep="\n", flush=True)
    return not any(finding.missed for finding in findings)


def main() -> int:
    arguments = parse_arguments()
    # Whatever the harness starts inherits these; a server is then moved to its own core.
    os.sched_setaffinity(0, {processes.LOAD_CORE})
    resource.setrlimit(resource.RLIMIT_NOFILE, (configs.descriptor_limit(),) * 2)
    os.umask(0o022)
    # Servers have sessions of their own, so only unwinding ends them.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    print(describe_machine(arguments.servers), flush=True)
    outcomes = {}
    for workload in workloads.ALL:
        servers = [name for name in workload.servers if name in arguments.servers]
        if servers and workload.name in (arguments.workloads or [workload.name]):
            workload.servers = servers
            workload.rounds = arguments.rounds or workload.rounds
            workload.seconds = arguments.seconds or workload.seconds
            outcomes[workload.name] = run_and_report(workload)
    if not outcomes:
        sys.exit("None of those servers takes part in those workloads.")
    failed = [name for name, passed in outcomes.items() if not passed]
    if failed:
        print(f"\nMissed or invalid: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
