"""Checks that includes run one way between the project's folders."""

import posixpath
import re
from typing import Iterator

LIBRARIES = {"loop", "metrics"}
SERVER_COMMON = LIBRARIES | {"server/base", "server/http", "server/log"}

# What each folder may include besides itself. The files directly in server/ are main and its
# wiring: they may include anything but the tests.
MAY_INCLUDE: dict[str, set[str]] = {
    "loop": set(),
    "metrics": {"loop"},
    "config": set(),
    "server/base": LIBRARIES,
    "server/http": {"server/base"},
    "server/log": SERVER_COMMON,
    "server/transport": SERVER_COMMON,
    "server/storage": SERVER_COMMON,
    "server/site": SERVER_COMMON | {"server/storage"},
    "server/admin": SERVER_COMMON | {"server/transport"},
}
MAY_INCLUDE["server"] = set(MAY_INCLUDE)

# The installable libraries must not bring the server's dependencies with them.
SERVER_DEPENDENCIES = ("boost/beast", "boost/json", "boost/url", "spdlog/", "fmt/", "xxhash")
MUST_NOT_INCLUDE = {"loop": SERVER_DEPENDENCIES + ("prometheus/",), "metrics": SERVER_DEPENDENCIES}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def folder_of(path: str) -> str | None:
    """The layer of a file or of an included name, or None if it belongs to none."""
    top, *rest = path.split("/")
    if not rest:
        return None
    if top == "loopserve":
        return "metrics" if rest[0].startswith("metrics") else "loop"
    if top == "server" and len(rest) > 1:
        return f"server/{rest[0]}"
    return top if top in MAY_INCLUDE or top == "tests" else None


def violations(path: str, text: str) -> Iterator[str]:
    """One line for each wrong include in the file at `path`, relative to the repository."""
    folder = folder_of(path)
    if folder is None or folder == "tests":
        return
    if folder not in MAY_INCLUDE:
        yield f"{path}: {folder} is a new folder; give it a row in tools/layers.py"
        return
    for number, line in enumerate(text.splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        name = match[1]
        if name.startswith("."):
            name = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        wrong_way = folder_of(name) not in MAY_INCLUDE[folder] | {folder, None}
        if wrong_way or name.startswith(MUST_NOT_INCLUDE.get(folder, ())):
            yield f"{path}:{number}: {folder} may not include {name}; see tools/layers.py"
