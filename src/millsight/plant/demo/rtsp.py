"""Just enough of an RTSP camera (RFC 2326 and 6184) to stream H.264 to our own client over TCP."""

import http.client
import itertools
import socket
import struct
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction

import av

from millsight.core.geometry import Picture
from millsight.formats.video import TICKS_PER_S

PAYLOAD_TYPE = 96
DESCRIPTION = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=Millsight demo\r\nt=0 0\r\n"
    f"m=video 0 RTP/AVP {PAYLOAD_TYPE}\r\na=rtpmap:{PAYLOAD_TYPE} H264/{TICKS_PER_S}\r\n"
    f"a=fmtp:{PAYLOAD_TYPE} packetization-mode=1\r\n"
)
ANSWER = (
    "RTSP/1.0 200 OK\r\nCSeq: {}\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
    "Content-Length: {}\r\n\r\n{}"
)
SLICE_BYTES = 8000
"""Each slice then fits in one RTP packet."""


def encode(pictures: Iterable[Picture], fps: int) -> Iterator[bytes]:
    """One H.264 access unit for each RGB picture, as a low-delay camera would send it."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.options = {
        "preset": "superfast",
        "tune": "zerolatency",
        "x264-params": f"keyint={fps // 2}:scenecut=0:slice-max-size={SLICE_BYTES}:threads=1",
    }
    encoder.time_base, encoder.framerate, encoder.pix_fmt = Fraction(1, fps), Fraction(fps), "yuv420p"
    for number, picture in enumerate(pictures):
        if number == 0:
            encoder.height, encoder.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame.pts = number
        yield b"".join(map(bytes, encoder.encode(frame)))


def rtp_packets(access_unit: bytes, time_s: float, sequence: Iterator[int]) -> bytes:
    """A packet for each NAL unit, framed for RTSP's TCP connection."""
    units = [unit.rstrip(b"\0") for unit in access_unit.split(b"\0\0\1")[1:]]
    ticks, packets = round(time_s * TICKS_PER_S) % 2**32, []
    for number, unit in enumerate(units, 1):
        ends_frame = number == len(units)
        header = struct.pack(">BBHII", 0x80, ends_frame << 7 | PAYLOAD_TYPE, next(sequence) % 2**16, ticks, 1)
        packets += [struct.pack(">cBH", b"$", 0, len(header) + len(unit)), header, unit]
    return b"".join(packets)


class RtspCamera:
    """Serves whoever connects to `listener`, until `close`."""

    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._lock = threading.Lock()
        self._viewers: set[socket.socket] = set()
        self.watched = threading.Event()
        """Set when a viewer starts to play."""
        self._sequence = itertools.count()
        threading.Thread(target=self._accept, daemon=True).start()

    def send(self, access_unit: bytes, time_s: float) -> None:
        packets = rtp_packets(access_unit, time_s, self._sequence)
        with self._lock:
            for viewer in list(self._viewers):
                try:
                    viewer.sendall(packets)
                except OSError:
                    self._viewers.discard(viewer)

    def close(self) -> None:
        with self._lock:
            for connection in (self._listener, *self._viewers):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=(self._listener.accept()[0],), daemon=True).start()

    def _answer(self, viewer: socket.socket) -> None:
        viewer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with viewer, viewer.makefile("rb") as requests, suppress(OSError, http.client.HTTPException):
            while first := requests.read(1):
                if first == b"$":  # The client's report on what it has received.
                    requests.read(int.from_bytes(requests.read(3)[1:]))
                    continue
                method = (first + requests.readline(1000)).partition(b" ")[0]
                body = DESCRIPTION if method == b"DESCRIBE" else ""
                answer = ANSWER.format(http.client.parse_headers(requests)["CSeq"], len(body), body)
                with self._lock:
                    viewer.sendall(answer.encode())
                    if method == b"PLAY":
                        self._viewers.add(viewer)
                        self.watched.set()
