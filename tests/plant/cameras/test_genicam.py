"""Through harvesters, on the virtual camera that comes with genicam. Faults are put into its buffers."""

import itertools
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import genicam
import pytest
from genicam import gentl

from millsight.core.errors import InputError
from millsight.plant.cameras.frames import Gap
from millsight.plant.cameras.genicam import BUFFERS, acquire, genicam_frames
from millsight.plant.cameras.settings import GenicamSource

VIKY = Path(genicam.__file__).with_name("viky.cti")
MONO = {"PixelFormat": "Mono8", "Width": 200, "Height": 120, "AcquisitionFrameRate": 50.0}


def first(count, **settings):
    """The first items: a frame's shape, or how many frames a gap lost."""
    settings = {"producer": VIKY, "serial_number": "1", "features": MONO} | settings
    with closing(genicam_frames(GenicamSource(kind="genicam", **settings))) as frames:
        items = itertools.islice(filter(None, frames), count)
        return [item.frames if isinstance(item, Gap) else item.picture.shape for item in items]


def with_ids(monkeypatch, ids):
    ids = iter(ids)
    monkeypatch.setattr(gentl.Buffer, "frame_id", property(lambda _: next(ids)))


def test_frames_come_as_the_features_say_and_the_camera_is_released():
    assert (120, 200) in first(2)
    assert (100, 160) in first(2, features=MONO | {"Width": 160, "Height": 100})


def test_rows_that_were_never_taken_are_not_passed_on(monkeypatch):
    monkeypatch.setattr(gentl.Buffer, "delivered_image_height", 70)
    assert first(1) == [(70, 200)]
    monkeypatch.setattr(gentl.Buffer, "size_filled", 200 * 30 + 7)
    assert first(1) == [(30, 200)]


def test_incomplete_buffers_are_gaps_and_do_not_drain_the_pool(monkeypatch):
    complete = itertools.chain([True], [False] * (BUFFERS + 2), itertools.repeat(True))
    monkeypatch.setattr(gentl.Buffer, "is_complete", lambda _: next(complete))
    with_ids(monkeypatch, [1, BUFFERS + 4])
    assert first(BUFFERS + 4) == [(120, 200), *[1] * (BUFFERS + 2), (120, 200)]


@pytest.mark.parametrize(
    ("ids", "lost"), [((7, 8), []), ((7, 11), [3]), ((65535, 1), []), ((65534, 2), [2]), ((900, 1), [1])]
)
def test_a_jump_in_the_frame_ids_is_a_gap(monkeypatch, ids, lost):
    with_ids(monkeypatch, ids)
    assert first(2 + len(lost)) == [(120, 200), *lost, (120, 200)]


def test_a_line_scan_height_of_0_is_refused_at_the_start():
    values = MONO | {"Height": 0, "AcquisitionMode": "Continuous"}
    features = SimpleNamespace(**{name: SimpleNamespace(value=value) for name, value in values.items()})
    with pytest.raises(InputError, match="Height is 0"):
        next(acquire(SimpleNamespace(remote_device=SimpleNamespace(node_map=features))))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"serial_number": "77"}, "77: not found; the producer sees 0, 1, 2"),
        ({"producer": VIKY.with_name("absent.cti")}, "absent.cti: no such file"),
        ({"producer": Path(__file__)}, "GenICam camera 1: "),
        ({"features": {"PixelFormat": "RGBa8"}}, "sends RGBa8; set the feature PixelFormat"),
        ({"features": {"Hight": 100}}, "has no feature Hight"),
        ({"features": {"Height": 5000}}, "refuses Height = 5000"),
        ({"features": {"Height": "tall"}}, "refuses Height = 'tall'"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        first(1, **settings)
