"""What the screen layer costs at 1080p, each figure against a baseline from the same run: python -m bench.screen"""

import asyncio
import multiprocessing
import os
import statistics
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from PIL import ImageChops

from nodkey.config.tables import CaptureSettings
from nodkey.scene.ocr import Reader
from nodkey.screen import Baseline, images
from nodkey.screen.capture import Capture
from nodkey.screen.settle import settle
from tests.screen.capture_devices import DEVICES, DONGLE, desktop
from tests.screen.processes import children
from tests.screen.ustreamer import Model, part, running, until

FRAMES_PER_SECOND = 30
FIXED_DELAY_SECONDS = 2
LEDGER = desktop(
    *((60, 60 + 28 * row, f"2026-03-{row + 1:02}    Standing order {row * 37}") for row in range(30)),
    *((500, 60 + 28 * row, f"{row * 91.07:.2f}") for row in range(30)),
    (800, 300, 130, 36, "#9cc4f0"),
    (835, 308, "Transfer"),
    size=(1920, 1080),
)
BUTTON = (865, 318)


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


async def seconds(work):
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


def compare_against_decode():
    for name, device in DEVICES.items():
        seen = Baseline.from_images([device.shoot(LEDGER, number) for number in range(6)])
        # The padding keeps a device without noise off the path for identical bytes.
        shots = [device.shoot(LEDGER, number) for number in range(6, 12)] * 5
        later = [jpeg + bytes(length) for length, jpeg in enumerate(shots, 1)]
        ratio = statistics.median(cpu_seconds(seen.compare, jpeg) / cpu_seconds(images.decode, jpeg) for jpeg in later)
        print(f"Comparison, {name} device: {ratio:.2f} of one decode")


def _stream(socket, jpegs):
    async def serve():
        model = Model(FRAMES_PER_SECOND)
        model.source = lambda: part(jpegs[time.monotonic_ns() % len(jpegs)], time.monotonic())
        async with model.serving(socket):
            await asyncio.Event().wait()

    asyncio.run(serve())


@asynccontextmanager
async def _noisy_capture():
    """The stream comes from another process, whose CPU time is not counted."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "s")
        jpegs = [DONGLE.shoot(LEDGER, number) for number in range(31)]
        device = multiprocessing.get_context("spawn").Process(target=_stream, args=(socket, jpegs))
        device.start()
        try:
            async with running(Capture(CaptureSettings(kind="external"), socket)) as capture:
                await until(lambda: capture.recent(0))
                yield capture
        finally:
            device.kill()
            device.join()


async def idle_capture_against_decoding():
    async with _noisy_capture() as capture:
        start = time.process_time()
        elapsed = await seconds(asyncio.sleep(8))
        idle = time.process_time() - start
        decode = statistics.median(cpu_seconds(images.decode, capture.picture().jpeg) for _ in range(30))
    print(f"Idle capture: {idle / (decode * FRAMES_PER_SECOND * elapsed):.3f} of the CPU for decoding every frame")


async def settle_against_fixed_delay():
    async with _noisy_capture() as capture:
        took = statistics.median([await seconds(settle(capture, time.monotonic())) for _ in range(9)])
    print(f"Settling on a still screen: {took / FIXED_DELAY_SECONDS:.2f} of a fixed {FIXED_DELAY_SECONDS} s delay")


async def label_against_whole_frame():
    reader = Reader()
    frame = DONGLE.frame(LEDGER)
    try:
        assert (await reader.target(frame, BUTTON)).text == "Transfer"
        whole = await seconds(reader.read(frame))
        pages = (DONGLE.frame(ImageChops.offset(LEDGER, by, 0)) for by in range(1, 10))  # None is read from memory.
        label = statistics.median([await seconds(reader.target(page, BUTTON)) for page in pages])
        [worker] = children(os.getpid(), "ocr_worker")
        peak = int(Path(f"/proc/{worker}/status").read_text().partition("VmHWM:")[2].split()[0])
    finally:
        await reader.close()
    print(f"Labelling a click: {label / whole:.3f} of reading the whole frame")
    print(f"OCR process: {peak * 1024 / 1e6:.0f} MB at its peak")


def main():
    compare_against_decode()
    for benchmark in (idle_capture_against_decoding, settle_against_fixed_delay, label_against_whole_frame):
        asyncio.run(benchmark())


if __name__ == "__main__":
    main()
