"""A webhook's receiver on loopback."""

import queue
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def receiving():
    """Answers with each of `statuses` and then with 200, and only while `is_open` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.requests.put((self.path, dict(self.headers), body))
            server.is_open.wait(60)
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.statuses, server.is_open = queue.Queue(), [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/hidden-path"
        server.is_open.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.is_open.set()
        server.shutdown()
