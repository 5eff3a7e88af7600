"""How each server is set up: one worker, loopback only, and tuned as its manual advises."""

import json
import os
import resource
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BENCH_BUILD", REPOSITORY / "build/release")).resolve()
DAEMON = Path(os.environ.get("BENCH_DAEMON", BUILD / "loopserve")).resolve()
BARE_BUILD = REPOSITORY / "build/bare"
OURS = "loopserve"
BARE = "loopserve-bare"
DRESSED = "loopserve-dressed"
FLOOR = "floor"
BACKLOG = 4096
IDLE_SECONDS = 75


@dataclass(frozen=True)
class Setup:
    """What a workload asks of every server."""

    root: Path
    logged: bool = False
    our_flags: tuple[str, ...] = ()
    canned_reply: bytes = b""
    dressing: Path | None = None  # the config file of DRESSED
    # With its key. If given, the port speaks TLS and offers HTTP/2.
    certificate: Path | None = None
    # How many the peers must have room for.
    connections: int = 2048
    # The control group that the server starts in.
    cgroup: Path | None = None


@dataclass(frozen=True)
class Place:
    """What one run of one server has to itself. Its stdout is the file `access_log`."""

    folder: Path
    port: int
    admin_port: int

    @property
    def access_log(self) -> Path:
        return self.folder / "access.log"

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return str(self.folder / name)


def descriptor_limit() -> int:
    return min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 65536)


def loopserve(setup: Setup, place: Place, daemon: Path = DAEMON) -> list[str]:
    return [
        str(daemon),
        str(setup.root),
        f"--listen=127.0.0.1:{place.port}",
        f"--admin-listen=127.0.0.1:{place.admin_port}",
        *([] if setup.logged else ["--access-log=off"]),
        *(f"--tls-{part}={setup.certificate}" for part in ("cert", "key") if setup.certificate),
        *setup.our_flags,
    ]


def floor(setup: Setup, place: Place) -> list[str]:
    reply = place.folder / "reply"
    reply.write_bytes(setup.canned_reply)
    return [str(BUILD / "tests/bench/bench_floor"), str(place.port), str(reply)]


def nginx(setup: Setup, place: Place, directives: str, log_options: str = "") -> list[str]:
    log = f"{place.access_log} combined {log_options}" if setup.logged else "off"
    secure = "ssl http2" if setup.certificate else ""
    if secure:
        directives += f"""
            ssl_certificate "{setup.certificate}";
            ssl_certificate_key "{setup.certificate}";
            ssl_protocols TLSv1.2 TLSv1.3;"""
    # The defaults are under /var, which only root can write.
    temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    # nginx closes idle connections once less than a sixteenth of its slots are free.
    config = f"""
        daemon off;
        worker_processes 1;
        pid nginx.pid;
        {"thread_pool default threads=256;" if "aio threads" in directives else ""}
        events {{ worker_connections {2 * setup.connections}; }}
        http {{
            include /etc/nginx/mime.types;
            {" ".join(f"{name}_temp_path {name};" for name in temporary)}
            access_log {log};
            {directives}
            root "{setup.root}";
            server {{ listen 127.0.0.1:{place.port} {secure} backlog={BACKLOG}; }}
        }}"""
    return ["nginx", "-e", "stderr", "-p", str(place.folder), "-c", place.write("conf", config)]


def tuned_nginx(directives: str) -> Callable[[Setup, Place], list[str]]:
    def command(setup: Setup, place: Place) -> list[str]:
        spare_descriptors = descriptor_limit() - setup.connections - 64
        tuning = f"""
            keepalive_requests 1000000000;
            open_file_cache max={max(spare_descriptors, 256)} inactive=60s;
            open_file_cache_errors on;
            log_not_found off;
            open_file_cache_valid 1s;"""
        return nginx(setup, place, tuning + directives, "buffer=64k")

    return command


def shipped_nginx(setup: Setup, place: Place) -> list[str]:
    """The directives in Debian's nginx.conf that bear on plain HTTP."""
    return nginx(setup, place, "sendfile on; tcp_nopush on; gzip on;")


def h2o(setup: Setup, place: Place) -> list[str]:
    listen: dict[str, object] = {"host": "127.0.0.1", "port": place.port}
    if setup.certificate:
        pair = str(setup.certificate)
        listen["ssl"] = {"certificate-file": pair, "key-file": pair, "ocsp-update-interval": 0}
    config = {
        "num-threads": 1,
        "max-connections": 2 * setup.connections,
        "http1-request-timeout": IDLE_SECONDS,
        "listen": listen,
        "hosts": {"default": {"paths": {"/": {"file.dir": str(setup.root)}}}},
        **({"access-log": str(place.access_log)} if setup.logged else {}),
    }
    return ["h2o", "-c", place.write("conf", json.dumps(config))]


def lighttpd(setup: Setup, place: Place) -> list[str]:
    config = f"""
        server.document-root = "{setup.root}"
        server.bind = "127.0.0.1"
        server.port = {place.port}
        server.max-fds = {descriptor_limit()}
        server.max-connections = {setup.connections}
        server.listen-backlog = {BACKLOG}
        server.max-keep-alive-idle = {IDLE_SECONDS}
        server.max-keep-alive-requests = 65535
        mimetype.assign = (".html" => "text/html", "" => "application/octet-stream")
    """
    if setup.logged:
        config += f'server.modules = ("mod_accesslog")\naccesslog.filename = "{place.access_log}"\n'
    return ["lighttpd", "-D", "-f", place.write("conf", config)]


def caddy(setup: Setup, place: Place) -> list[str]:
    log = "log {\n output stdout \n}" if setup.logged else ""
    tls = f'tls "{setup.certificate}" "{setup.certificate}"' if setup.certificate else ""
    config = f"""
        {{
            admin off
            auto_https off
        }}
        {"https" if tls else "http"}://:{place.port} {{
            {tls}
            bind 127.0.0.1
            root * "{setup.root}"
            file_server
            {log}
        }}"""
    return ["caddy", "run", "--adapter", "caddyfile", "--config", place.write("conf", config)]


COMMANDS: dict[str, Callable[[Setup, Place], list[str]]] = {
    OURS: loopserve,
    BARE: lambda setup, place: loopserve(setup, place, BARE_BUILD / "loopserve"),
    DRESSED: lambda setup, place: [*loopserve(setup, place), f"--config={setup.dressing}"],
    "nginx": tuned_nginx("sendfile off;"),
    "nginx-sendfile": tuned_nginx("sendfile on; tcp_nopush on;"),
    "nginx-uncorked": tuned_nginx("sendfile on;"),
    "nginx-sliced": tuned_nginx("sendfile on; sendfile_max_chunk 256k;"),
    "nginx-aio": tuned_nginx("sendfile on; aio threads;"),
    "nginx-gzip": tuned_nginx("gzip on; gzip_types application/javascript text/javascript;"),
    "nginx-gzip-static": tuned_nginx("gzip_static on; sendfile on; tcp_nopush on;"),
    "nginx-autoindex": tuned_nginx("autoindex on;"),
    "nginx-shipped": shipped_nginx,
    "h2o": h2o,
    "lighttpd": lighttpd,
    "caddy": caddy,
    FLOOR: floor,
}

VERSION_COMMANDS = {
    OURS: [str(DAEMON), "--version"],
    "nginx": ["nginx", "-v"],
    "h2o": ["h2o", "--version"],
    "lighttpd": ["lighttpd", "-v"],
    "caddy": ["caddy", "version"],
}
