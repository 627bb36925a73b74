"""The OCR process. A request is a line of JSON and then a JPEG; the reply is a line of JSON."""

import json
import os
import queue
import sys
import threading
from dataclasses import astuple
from functools import lru_cache
from typing import Any

from nodkey.core.actions import Box
from nodkey.core.errors import Invalid
from nodkey.core.memory import return_freed_pictures
from nodkey.scene.pages import Pages, Recogniser
from nodkey.scene.targets import target_at
from nodkey.screen import images

NICENESS = 10
# A reading then gives way to others, and goes on only if it is asked to. It is the work of some 6 lines of a table.
LINE_HEIGHTS_IN_A_TURN = 50


def main() -> None:
    os.nice(NICENESS)
    sys.addaudithook(_stay_offline)
    return_freed_pictures(from_megabytes=8)  # Paging in a frame of 1080 lines takes as long as decoding it.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library prints stays out of the replies.
    requests: queue.Queue[tuple[dict[str, Any], bytes]] = queue.Queue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()

    from nodkey.scene.recognition import Engine

    engine = Engine()
    pages = Pages()
    while True:
        request, jpeg = requests.get()
        answer: object = None
        try:
            if request["job"] == "read":
                answer = _read_on(pages, engine, jpeg, Box(*request["box"]), request["first_row"])
            elif request["job"] == "target":
                answer = astuple(target_at(_decoded(jpeg), tuple(request["point"]), engine.read_line))
            reply = {"answer": answer}
        except Invalid as error:
            reply = {"error": error.message.rstrip(".")}
        print(json.dumps(reply), file=replies, flush=True)


def _read_on(pages: Pages, engine: Recogniser, jpeg: bytes, box: Box, first_row: int) -> object:
    """One turn at a reading: the words so far, and the boxes that are left."""
    pixels = _decoded(jpeg)
    page = pages.of(jpeg, box, is_whole=(box.height, box.width) == pixels.shape[:2])
    work = 0.0
    while page.left and work < LINE_HEIGHTS_IN_A_TURN:
        work += page.advance(engine, pixels, first_row)
    return [[*vars(word).values()] for word in page.words], page.left


_decoded = lru_cache(maxsize=1)(images.decode)


def _stay_offline(event: str, _: object) -> None:
    """RapidOCR would download a model that is missing or damaged."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        raise RuntimeError("OCR may not use the network. If one of its models is damaged, install rapidocr again.")


def _listen(requests: queue.Queue[tuple[dict[str, Any], bytes]]) -> None:
    """Pass requests on, and end the process the moment its parent is gone, even in the middle of a job."""
    try:
        with open(sys.stdin.fileno(), "rb") as source:
            for line in source:
                request = json.loads(line)
                requests.put((request, source.read(request["bytes"])))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
