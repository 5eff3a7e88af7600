"""Runs every static check on the project's files, or on those below the given paths."""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import layers

REPO = Path(__file__).resolve().parent.parent
LINT_BUILD = REPO / "build/lint"
TYPE_CHECK = "tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2020".split()
GENERATOR = "tools/monitoring"

Command = list[str]


def project_files(paths: list[Path]) -> list[str]:
    """Tracked and new files, relative to the repository."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    listing = subprocess.check_output(command + [str(p.resolve()) for p in paths], cwd=REPO)
    return sorted({name for name in os.fsdecode(listing).split("\0") if (REPO / name).is_file()})


def is_shell(name: str) -> bool:
    with open(REPO / name, "rb") as file:
        return name.endswith(".sh") or bool(re.match(rb"#!.*sh\b", file.readline(100)))


def sources_of(unit: Path) -> list[Path]:
    """The project's .cpp files in a translation unit, which CMake may have made from several."""
    if LINT_BUILD not in unit.parents:
        return [unit]
    if not unit.exists():
        return []
    return [Path(name) for name in re.findall(r'#include "(/.+\.cpp)"', unit.read_text())]


def tidy_commands(files: list[str]) -> list[Command]:
    """One for each unit that holds one of the files, the largest first."""
    database = json.loads((LINT_BUILD / "compile_commands.json").read_text())
    units = {entry["file"]: sources_of(Path(entry["file"])) for entry in database}
    sources = {REPO / name for name in files if name.endswith(".cpp")}
    # A header is checked through the sources of its own part of the tree.
    header_parts = {layers.folder_of(name) for name in files if name.endswith(".hpp")}

    def is_wanted(source: Path) -> bool:
        if source in sources or not source.is_relative_to(REPO):
            return source in sources
        return layers.folder_of(str(source.relative_to(REPO))) in header_parts

    chosen = [unit for unit, members in units.items() if any(map(is_wanted, members))]
    chosen.sort(key=lambda unit: -sum(source.stat().st_size for source in units[unit]))
    return [["clang-tidy-19", "--quiet", "-p", str(LINT_BUILD), unit] for unit in chosen]


def with_files(command: Command, files: list[str]) -> list[Command]:
    return [command + files] if files else []


def npm_script(name: str, files: list[str]) -> list[Command]:
    """The generator's own script, if the files include its sources or what it writes."""
    concerned = any(file.startswith((f"{GENERATOR}/", "deploy/")) for file in files)
    return [["npm", "--prefix", GENERATOR, "run", "--silent", name]] if concerned else []


def passes(command: Command) -> bool:
    result = subprocess.run(
        command, cwd=REPO, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode != 0:
        print(f"-- {command[0]} failed\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--format", action="store_true", help="reformat instead of checking")
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    arguments = parser.parse_args()
    for path in arguments.paths:
        if not path.exists() or not path.resolve().is_relative_to(REPO):
            parser.error(f"{path} is not in the repository")

    files = project_files(arguments.paths)
    cpp = [name for name in files if name.endswith((".cpp", ".hpp"))]
    python = [name for name in files if name.endswith(".py")]
    scripts = [name for name in files if name.endswith(".js")]
    if arguments.format:
        commands = with_files(["clang-format-19", "-i"], cpp) + with_files(["black", "-q"], python)
        commands += npm_script("format", files)
        return 0 if all(map(passes, commands)) else 1

    wrong = [line for name in cpp for line in layers.violations(name, (REPO / name).read_text())]
    for line in wrong:
        print(line, flush=True)
    commands = [
        *with_files(["clang-format-19", "--dry-run", "--Werror"], cpp),
        *with_files(["shellcheck", "--external-sources"], list(filter(is_shell, files))),
        *with_files(["black", "--check", "--diff", "-q"], python),
        *with_files(["flake8"], python),
        *with_files(["mypy"], python),
        *with_files(["eslint", "--format=unix"], scripts),
        *with_files(TYPE_CHECK, [name for name in scripts if name.startswith("server/")]),
        *with_files(["yamllint", "--strict"], [name for name in files if name.endswith(".yaml")]),
        *npm_script("lint", files),
        *tidy_commands(cpp),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, commands)).count(False) + bool(wrong)
    print(f"lint: {failures} of {len(commands) + 1} checks failed, on {len(files)} files")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
