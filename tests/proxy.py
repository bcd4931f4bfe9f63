"""A proxy on loopback, before a real H2O, that fails, drops or delays the requests that a test chooses."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

DROP, CUT, HANG = "drop", "cut", "hang"


class Handler(BaseHTTPRequestHandler):
    def forward(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = proxy.fault_for(f"{self.command} {self.path}")
        if fault == HANG:
            proxy.closed.wait()
        if fault in (DROP, HANG):
            return
        if isinstance(fault, int):
            return self.send_error(fault)
        answer = requests.request(self.command, proxy.behind + self.path, data=body, headers=self.headers, timeout=60)
        self.send_response(answer.status_code)
        self.send_header("Content-Type", answer.headers.get("Content-Type", "text/plain"))
        self.send_header("Content-Length", len(answer.content))
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(answer.content[: len(answer.content) // 2] if fault == CUT else answer.content)

    do_GET = do_POST = do_DELETE = forward

    def log_message(self, *_):
        """A test's output stays clean."""


class Proxy(ThreadingHTTPServer):
    def __init__(self, behind, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.behind, self.url = behind, f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.faults, self.seen, self.closed = {}, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def fail(self, start, faults):
        """The next requests that start so get these faults in turn: a status, DROP, CUT or HANG."""
        self.faults[start] = iter(faults)

    def fault_for(self, request):
        self.seen.append(request)
        return next((next(faults, None) for start, faults in self.faults.items() if request.startswith(start)), None)

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()
