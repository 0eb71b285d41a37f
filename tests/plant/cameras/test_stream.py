import itertools
import shutil
import socket
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest

from millsight.core.errors import InputError
from millsight.plant.cameras import stream
from millsight.plant.cameras.frames import Gap, LiveFrame
from millsight.plant.cameras.settings import CaptureSource, RtspSource
from millsight.plant.cameras.stream import Lateness, stream_frames
from millsight.plant.demo.rtsp import RtspCamera
from tests.plant.rig import GOP, Camera, RtspServer, clip, free_port, pictures

EVERY_FRAME = 100.0
"""A frame period with which no frame counts as late or lost."""


def rtsp(url, period_s=None):
    return closing(stream_frames(RtspSource(kind="rtsp", url=url), period_s))


@contextmanager
def camera_that_sends(access_units, times_s):
    """The address of a camera that sends these at once, and hangs up."""
    listener = socket.create_server(("127.0.0.1", 0))
    camera, url = RtspCamera(listener), f"rtsp://127.0.0.1:{listener.getsockname()[1]}/strip"

    def send():
        camera.watched.wait()
        for access_unit, time_s in zip(access_units, times_s, strict=False):
            camera.send(access_unit, time_s)
        camera.close()

    threading.Thread(target=send, daemon=True).start()
    yield url


def all_of(url, period_s):
    items = []
    with rtsp(url, period_s) as frames, pytest.raises(InputError, match="has ended"):
        items.extend(frames)
    return items


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="mediamtx is not on PATH")
def test_a_stream_from_a_real_server_shows_what_was_sent_and_says_when_it_ends(tmp_path):
    with RtspServer(tmp_path) as server, Camera(server.url("F1")) as camera:
        with rtsp(server.url("F2")) as frames, pytest.raises(InputError, match=r"F2: .*Not Found"):
            next(frames)
        with rtsp(camera.url, EVERY_FRAME) as frames:
            picture = next(item for item in frames if isinstance(item, LiveFrame)).picture
            assert min(np.abs(picture - sent.astype(int)).mean() for sent in pictures()) < 4
            camera.dead = True
            with pytest.raises(InputError, match="has ended"):
                list(frames)


def test_a_camera_that_accepts_and_sends_nothing_is_given_up(monkeypatch):
    monkeypatch.setattr(stream, "OPEN_TIMEOUT_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/strip"
        with rtsp(url) as frames, pytest.raises(InputError, match="sends nothing"):
            next(frames)


def test_frames_have_the_streams_own_times_at_a_variable_rate():
    times_s = np.cumsum([0.02, 0.07, 0.03] * 5)
    with camera_that_sends(clip(), times_s) as url:
        got = [frame.time_s for frame in all_of(url, EVERY_FRAME)]
    assert len(got) == GOP
    assert np.diff(got[1:]) == pytest.approx(np.diff(times_s[1:]), abs=1e-4)


def test_a_slab_cameras_jump_in_time_is_a_gap():
    with camera_that_sends(clip(), [0, 0.5, 1, 1.5, 3, 3.5]) as url:
        assert [getattr(item, "frames", 0) for item in all_of(url, 0.5)] == [0, 0, 0, 0, 2, 0, 0]


def test_damage_lasts_until_the_next_key_frame():
    units = clip() * 2
    units[0] = units[0][: len(units[0]) * 2 // 3]
    with camera_that_sends(clip() + units, itertools.count(0, 0.04)) as url:
        kinds = [type(item) for item in all_of(url, EVERY_FRAME)]
    assert kinds == [LiveFrame] * GOP + [Gap] * GOP + [LiveFrame] * GOP


def test_joining_between_key_frames_loses_nothing():
    with camera_that_sends(clip()[4:] + clip(), itertools.count(0, 0.04)) as url:
        assert [type(item) for item in all_of(url, EVERY_FRAME)] == [LiveFrame] * GOP


def test_frames_that_sat_in_a_buffer_are_late():
    lateness = Lateness()
    assert [lateness.of(n / 10, 50 + n / 10, waited_s=0.1) for n in range(5)] == pytest.approx([0] * 5)
    # The network stalls for two seconds, and then delivers all that it held.
    assert lateness.of(0.5, 52.5, waited_s=2.1) > 1.8
    held = [lateness.of(n / 10, 52.5, waited_s=0) for n in range(6, 26)]
    assert min(held[:17]) > stream.MAX_LATE_S
    assert held[-1] == 0


def test_a_camera_whose_clock_is_slow_is_never_late():
    lateness = Lateness()
    assert max(lateness.of(0.99 * n / 30, n / 30, waited_s=0.03) for n in range(10_000)) < 0.01


@pytest.mark.parametrize("login", ["admin:s3cret@{}/a", "admin:s3@cret@{}/a", "{}/a?password=s3cret"])
def test_a_refusal_does_not_show_the_password(login):
    address = f"127.0.0.1:{free_port()}"
    with rtsp("rtsp://" + login.format(address)) as frames, pytest.raises(InputError) as refusal:
        next(frames)
    assert str(refusal.value) == f"rtsp://{address}/a: Connection refused"


@pytest.mark.parametrize(
    ("typed", "opened"),
    [
        (" RTSP://cam:554/a?b=c@d ", "rtsp://cam:554/a?b=c@d"),
        ("rtsp://admin:P@ss%23@[::1]:554/a", "rtsp://admin:P@ss%23@[::1]:554/a"),
        ("rtsp://admin:1234#@cam/a", "rtsp://admin:1234%23@cam/a"),
        ("rtsp://admin:P@ss#1@cam/a", "rtsp://admin:P%40ss%231@cam/a"),
        ("rtsp://admin:a/b?c@cam/a", "rtsp://admin:a%2Fb%3Fc@cam/a"),
    ],
)
def test_a_password_may_be_typed_as_it_is(typed, opened):
    assert RtspSource(kind="rtsp", url=typed).url.get_secret_value() == opened


def test_a_capture_device_is_read_through_its_driver():
    source = CaptureSource(kind="capture", driver="lavfi", device="color=red:size=64x48:rate=25")
    with closing(stream_frames(source, None)) as frames:
        picture = next(frames).picture
    assert picture.shape == (48, 64, 3)
    assert picture[0, 0] == pytest.approx([255, 0, 0], abs=4)


@pytest.mark.parametrize(("driver", "message"), [("v4l2", "No such file"), ("v4l3", "has no v4l3 driver")])
def test_a_missing_capture_card_or_driver_is_named(tmp_path, driver, message):
    source = CaptureSource(kind="capture", driver=driver, device=str(tmp_path / "video0"))
    with pytest.raises(InputError, match=message):
        next(stream_frames(source, None))
