"""Serves this folder inside the desktop, and keeps each posted form in ~/posted. Returns once it is listening."""

import json
import os
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl


class Site(SimpleHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        with (Path.home() / "posted" / Path(self.path).name).open("a") as posts:
            print(json.dumps(form), file=posts)
        self.send_response(303)
        self.send_header("Location", "/done.html")
        self.end_headers()


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 8000), partial(Site, directory=Path(__file__).parent))
    if not os.fork():
        server.serve_forever()
