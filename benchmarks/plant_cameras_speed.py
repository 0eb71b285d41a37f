"""What each kind of camera costs for a frame, beside the bare work that no reader could avoid."""

import io
import itertools
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.measuring import table
from millsight.core.errors import InputError
from millsight.plant.cameras.opening import Feed
from millsight.plant.cameras.pixels import PIXEL_FORMATS
from millsight.plant.cameras.settings import FolderSource, RtspSource
from millsight.plant.demo.rtsp import RtspCamera, encode
from tests.plant.mill import short_slab, slab_frames
from tests.plant.rig import pictures

REPEATS = 4


def run() -> str:
    cv2.setNumThreads(1)
    rows = [
        *(_rtsp(size) for size in ((704, 480), (2224, 1520))),
        *(_folder(lying) for lying in (0, 1000, 10_000)),
        *(_genicam(name, rows) for name in ("Mono8", "Mono12p") for rows in (1000, 10_000)),
    ]
    lines = [(name, f"{ms:.1f}", floor, f"{floor_ms:.1f}") for name, ms, floor, floor_ms in rows]
    return table(("Source", "CPU ms a frame", "Floor", "CPU ms"), lines)


def _cpu_ms(frames: Iterator[object]) -> float:
    started_s = time.thread_time()
    count = sum(1 for _ in frames)
    return 1000 * (time.thread_time() - started_s) / count


def _repeated_ms(work: Callable[[], object]) -> float:
    return _cpu_ms(work() for _ in range(REPEATS))


def _rtsp(size: tuple[int, int]):
    units = list(encode((cv2.resize(picture, size) for picture in pictures()), 30)) * REPEATS
    listener = socket.create_server(("127.0.0.1", 0))
    camera, url = RtspCamera(listener), f"rtsp://127.0.0.1:{listener.getsockname()[1]}/strip"

    def send() -> None:
        camera.watched.wait()
        for number, unit in enumerate(units):
            camera.send(unit, number / 30)
        camera.close()

    def frames() -> Iterator[object]:
        with suppress(InputError):
            yield from Feed(RtspSource(kind="rtsp", url=url)).open()

    threading.Thread(target=send).start()
    ours_ms = _cpu_ms(frames())
    with av.open(io.BytesIO(b"".join(units)), format="h264") as video:
        video.streams.video[0].codec_context.thread_count = 1
        return "RTSP, {}x{}".format(*size), ours_ms, "Decoding H.264", _cpu_ms(video.decode(video=0))


def _folder(lying: int):
    """At 2 frames a second, so that the polling between frames counts."""
    jpeg = slab_frames(short_slab(1))["top-centre"][1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(lying):
            (folder / f"frame_{number}.jpg").touch()
        with closing(Feed(FolderSource(kind="folder", path=folder), period_s=0.5).open()) as frames:
            next(frames)
            for n in range(1 + REPEATS):
                threading.Timer(n / 2, (folder / f"frame_{lying + n}.jpg").write_bytes, [jpeg]).start()
            next(filter(None, frames))
            ours_ms = _cpu_ms(itertools.islice(filter(None, frames), REPEATS))
    floor_ms = _repeated_ms(lambda: cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))
    return f"Folder, 4096x1000, with {lying:,} old files", ours_ms, "Decoding JPEG", floor_ms


def _genicam(name: str, rows: int):
    pixels = PIXEL_FORMATS[name]
    buffer = np.random.default_rng(0).bytes(pixels.row_bytes(4096) * rows)
    ours_ms = _repeated_ms(lambda: pixels.picture(buffer, 4096, rows))
    return f"GenICam {name}, 4096x{rows}", ours_ms, "Copying it", _repeated_ms(lambda: bytearray(buffer))
