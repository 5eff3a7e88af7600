"""bench_load, against a server that misbehaves on request."""

import socketserver
import threading
import time
import unittest

from bench import client, lanes
from bench.errors import BenchError

PAUSE_SECONDS = 0.2
BODY = b"x" * 100_000


class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        while line := self.rfile.readline():
            while self.rfile.readline().strip():
                pass
            path = line.split()[1]
            if path == b"/pause":
                time.sleep(PAUSE_SECONDS)
            status = b"503 Busy\r\nConnection: close" if path == b"/busy" else b"200 OK"
            self.wfile.write(b"HTTP/1.1 %b\r\nContent-Length: %d\r\n\r" % (status, len(BODY)))
            self.wfile.write(b"\n" + (BODY[1:] if path == b"/cut" else BODY))
            if path in (b"/busy", b"/cut"):
                return


class Load(unittest.TestCase):
    def setUp(self) -> None:
        server = self.enterContext(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.shutdown)
        self.port = server.server_address[1]

    def test_a_pass_accounts_for_every_request(self) -> None:
        requests = list(map(client.request, ["/", "/busy", "/", "/cut", "/"]))
        tally = lanes.run(self.port, lanes.Lane(requests, 2, "once"))
        self.assertEqual((tally.statuses, tally.broken), ({"200": 3, "503": 1}, 1))
        tally.expect(200, 503, broken=True).expect_bodies(len(BODY))
        self.assertRaises(BenchError, tally.expect, 200, 503)
        self.assertRaises(BenchError, tally.expect, 200, broken=True)
        self.assertRaises(BenchError, tally.expect_bodies, len(BODY) + 1)

    def test_a_request_is_charged_for_its_wait_to_be_sent(self) -> None:
        lane = lanes.Lane([client.request("/pause")], 1, 1000)
        tally = lanes.run(self.port, lane, 4 * PAUSE_SECONDS)
        self.assertEqual(tally.replies + tally.unsent, 800)
        # All were due in the first milliseconds, and each waited for those before it.
        self.assertGreater(tally.replies, 1)
        self.assertGreater(tally.p99, tally.replies * (PAUSE_SECONDS - 0.001))


if __name__ == "__main__":
    unittest.main()
