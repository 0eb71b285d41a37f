"""Cameras, an RTSP server and a running service, all on loopback, for the tests and the benchmarks."""

import itertools
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import cache
from urllib.parse import urlsplit

import httpx
from prometheus_client.parser import text_string_to_metric_families

from millsight.plant.demo.mill import strip_scene
from millsight.plant.demo.rtsp import DESCRIPTION, RtspCamera, encode, rtp_packets
from millsight.simulate.strip_scene import FPS, Moment

PATIENCE_S = 90
GOP = FPS // 2


def until(condition, every_s=0.03):
    """Wait for `condition()` to be true, and return it."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(every_s)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@cache
def pictures(offset_mm=0.0):
    """Half a second of the demo's strip, standing at `offset_mm`."""
    scene = strip_scene()
    return [scene.render(Moment(5 + number / FPS, offset_mm)) for number in range(GOP)]


@cache
def clip(offset_mm=0.0):
    return list(encode(pictures(offset_mm), FPS))


@cache
def frozen_clip():
    """What an encoder sends when its sensor has stopped."""
    return list(encode([pictures()[-1]] * GOP, FPS))


class RtspServer:
    """mediamtx, from PATH."""

    def __init__(self, folder):
        self.port = free_port()
        self._settings = folder / "mediamtx.yml"
        off = "".join(f"{protocol}: false\n" for protocol in ("rtmp", "hls", "webrtc", "srt"))
        listen = f"rtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n"
        self._settings.write_text(f"logLevel: error\n{listen}{off}paths:\n  all_others:\n")

    def __enter__(self):
        self._process = subprocess.Popen(["mediamtx", self._settings], cwd=self._settings.parent)
        until(lambda: listening(self.port))
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def url(self, name):
        return f"rtsp://127.0.0.1:{self.port}/{name}"


class Publisher:
    """Sends H.264 to an RTSP server. FFmpeg's sender holds packets back, and would spoil the timings."""

    def __init__(self, url):
        self._socket = socket.create_connection(("127.0.0.1", urlsplit(url).port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._sequence = itertools.count()
        description = DESCRIPTION + "a=control:video\r\n"
        self._ask(f"ANNOUNCE {url}", "Content-Type: application/sdp", description)
        answer = self._ask(f"SETUP {url}/video", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1;mode=record")
        self._ask(f"RECORD {url}", re.search(r"Session: \w+", answer)[0])

    def send(self, access_unit, time_s):
        self._socket.sendall(rtp_packets(access_unit, time_s, self._sequence))

    def close(self):
        self._socket.close()

    def _ask(self, request, header, body=""):
        head = f"{request} RTSP/1.0\r\nCSeq: 1\r\n{header}\r\nContent-Length: {len(body)}"
        self._socket.sendall(f"{head}\r\n\r\n{body}".encode())
        if not (answer := self._socket.recv(4096).decode(errors="replace")).startswith("RTSP/1.0 200"):
            raise ConnectionError(answer)
        return answer


class Camera:
    """Loops `clip` at 30 frames a second: through an RTSP server at `url`, or else as its own server."""

    def __init__(self, url=None):
        self._port = None if url else free_port()
        self.url = url or f"rtsp://127.0.0.1:{self._port}/strip"
        self.clip = clip()
        """Changed at the next key frame."""
        self.hung = self.dead = False
        self.sent = []
        """When each frame was sent, and of which clip it was."""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        until(lambda: self.sent)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def _connect(self):
        return (
            RtspCamera(socket.create_server(("127.0.0.1", self._port))) if self._port else Publisher(self.url)
        )

    def _run(self):
        outlet, started_at, number, playing = None, time.monotonic(), 0, self.clip
        while not self._stopping.wait(started_at + number / FPS - time.monotonic()):
            playing = playing if number % GOP else self.clip
            try:
                if self.dead:
                    raise ConnectionError
                if not self.hung:
                    outlet = outlet or self._connect()
                    sent_at = time.monotonic()
                    outlet.send(playing[number % GOP], number / FPS)
                    self.sent.append((sent_at, playing))
            except OSError:
                outlet = outlet and outlet.close()
            number += 1
        if outlet:
            outlet.close()


class Service:
    """`millsight serve ARGUMENTS` in a process of its own. Its log is kept in `folder`."""

    def __init__(self, folder, *arguments, under=()):
        self._log = folder / "serve.log"
        self._line = [*under, sys.executable, "-m", "millsight", "serve", *map(str, arguments)]

    def __enter__(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._line, stdout=subprocess.DEVNULL, stderr=log)
        try:
            self.ports = until(self._started)
        except BaseException:
            self.process.kill()
            raise
        self.web = httpx.Client(base_url=self.ports["web"], timeout=PATIENCE_S, trust_env=False)
        return self

    def __exit__(self, *_):
        self.web.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()

    def log(self):
        """Every whole line, each of which must be JSON."""
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]

    def count(self, name, **labels):
        """The sum of the samples of `millsight_NAME` that have these labels."""
        families = text_string_to_metric_families(self.web.get("/metrics").text)
        samples = [s for family in families for s in family.samples if s.name == f"millsight_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def pid_of(self, part):
        return [line["pid"] for line in self.log() if line["part"] == part and "pid" in line][-1]

    def problems(self):
        return self.web.get("/healthz").json()["problems"]

    def _started(self):
        assert self.process.poll() is None, self._log.read_text()
        lines = self._log.read_text().split("\n")[:-1]
        return next((json.loads(line) for line in lines if '"message": "started"' in line), None)
