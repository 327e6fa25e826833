"""A package index and a model hub on the loopback address, for the tests of Set Up."""

import io
import re
import threading
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, start = self.server, int(re.sub(r"\D", "", self.headers.get("Range", "")) or 0)
        body = server.files.get(path := unquote(self.path))
        if body is None:
            self.send_error(404)
            return
        start *= server.ranges
        server.served.append((path, start))
        self.send_response(206 if start else 200)
        self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "application/zip")
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        with suppress(OSError):
            if server.trouble and server.trouble in self.path and not self.path.endswith("/"):
                self.wfile.write(body[start : len(body) // 2])
                self.wfile.flush()
                server.halfway.set()
                server.hang_up.wait(120)
            else:
                self.wfile.write(body[start:])

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.served, self.ranges = {}, [], True
        self.trouble = ""  # a file with this in its name stops halfway, until `hang_up`
        self.halfway, self.hang_up = threading.Event(), threading.Event()

    def offer(self, index, name, version, files):
        """Put a wheel on the index at this path."""
        stem, content = f"{name.replace('-', '_')}-{version}", io.BytesIO()
        with zipfile.ZipFile(content, "w") as wheel:
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
            about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Dist: triton\n"
            wheel.writestr(f"{stem}.dist-info/METADATA", about)
            for path, text in files.items():
                wheel.writestr(path, text)
        path = f"/files/{stem}-py3-none-any.whl"
        self.files[path] = content.getvalue()
        self.files[f"/{index}/{name}/"] = f'<!DOCTYPE html><a href="{path}">{path[7:]}</a>'.encode()

    def downloads(self):
        return [path.rpartition("/")[2].partition("-py3")[0] for path, _ in self.served if path[-1] != "/"]


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.hang_up.set()
            server.shutdown()
