"""A mail server inside the desktop that keeps each message in ~/posted. Returns once it is listening."""

import os
import time
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Outbox(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 localhost\r\n")
        for line in self.rfile:
            command = line.strip().upper()
            if command == b"QUIT":
                self.wfile.write(b"221 Bye\r\n")
                return
            if command == b"DATA":
                self.wfile.write(b"354 Go on\r\n")
                self.keep_message()
            self.wfile.write(b"250 OK\r\n")

    def keep_message(self):
        lines = []
        for line in self.rfile:
            if line == b".\r\n":
                # Renamed once written, so that no check reads half a message.
                path = Path.home() / "posted" / f"{time.time_ns()}.part"
                path.write_bytes(b"".join(lines))
                path.rename(path.with_suffix(".eml"))
                return
            lines.append(line.removeprefix(b"."))


if __name__ == "__main__":
    server = ThreadingTCPServer(("127.0.0.1", 2525), Outbox)
    if not os.fork():
        server.serve_forever()
