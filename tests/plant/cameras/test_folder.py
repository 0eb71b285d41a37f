import numpy as np
import pytest
from PIL import ExifTags, Image

from millsight.formats.images import encode_image
from millsight.plant.cameras import folder
from millsight.plant.cameras.folder import Reading, folder_frames, slab_folder_frames
from millsight.plant.cameras.frames import Gap
from millsight.plant.cameras.settings import FolderSource


class Clock:
    """Time that passes only while the watcher sleeps."""

    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def during(monkeypatch):
    """What a watcher yields in some seconds: each frame's number, and minus the size of each gap."""
    monkeypatch.setattr(folder, "time", clock := Clock())

    def watch(frames, seconds):
        end, items = clock.now + seconds, []
        while (item := next(frames)) or clock.now < end:
            if item:
                items.append(-item.frames if isinstance(item, Gap) else round(item.picture[:8].mean() / 10))
        return items

    return watch


def contents(number, suffix=".png"):
    picture = np.random.default_rng(number).integers(0, 255, (64, 48), np.uint8)
    picture[:8] = 10 * number
    return encode_image(picture, suffix)


def write(path, *numbers, name="frame_{}.png"):
    path.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        (path / name.format(number)).write_bytes(contents(number))


def watching(path, every=True, numbered=True):
    frames = folder_frames(FolderSource(kind="folder", path=path), Reading(every, numbered=numbered))
    next(frames)
    return frames


def test_only_new_pictures_are_read_in_natural_order(tmp_path, during):
    write(tmp_path, 1)
    frames = watching(tmp_path)
    write(tmp_path, 10, 9, 11)
    for other in ("Thumbs.db", "._frame_12.png", "frame_13.png.part"):
        (tmp_path / other).write_bytes(contents(5))
    assert during(frames, 5) == [9, 10, 11]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
@pytest.mark.parametrize("share", [0, 0.02, 0.6, 0.9])
def test_a_half_written_file_waits_and_holds_back_the_next(tmp_path, during, suffix, share):
    frames, whole = watching(tmp_path), contents(1, suffix)
    (tmp_path / f"frame_1{suffix}").write_bytes(whole[: int(share * len(whole))])
    write(tmp_path, 2)
    assert during(frames, 1) == []
    (tmp_path / f"frame_1{suffix}").write_bytes(whole)
    assert during(frames, 1) == [1, 2]


def test_a_file_that_is_never_finished_is_a_gap(tmp_path, during):
    frames = watching(tmp_path)
    write(tmp_path, 1, 3)
    (tmp_path / "frame_2.png").write_bytes(contents(2)[:500])
    assert during(frames, 5) == [1, -1, 3]


def test_a_missing_number_is_waited_for_and_then_a_gap(tmp_path, during):
    frames = watching(tmp_path)
    write(tmp_path, 1, 3, 6)
    assert during(frames, 0.5) == [1]
    write(tmp_path, 2)
    assert during(frames, 2) == [2, 3, -2, 6]
    write(tmp_path, 7, 22)
    assert during(frames, 2) == [7, -14, 22]


@pytest.mark.parametrize(
    ("names", "numbered"),
    [
        (["20270104_115958", "20270104_115959", "20270104_120000", "20270104_120002"], False),
        (["1799064000100", "1799064000600", "1799064001090", "1799064001610"], True),
        (["S7_0039", "S7_0040", "S8_0001", "S8_0002"], True),
    ],
)
def test_names_that_are_times_or_start_again_leave_no_gap(tmp_path, during, names, numbered):
    frames = watching(tmp_path, numbered=numbered)
    for number, name in enumerate(names, 1):
        write(tmp_path, number, name=f"{name}.png")
    assert during(frames, 0.5) == [1, 2, 3, 4]


def test_a_file_behind_a_backlog_is_timed_as_it_arrives(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "time", clock := Clock())
    frames, came_at = filter(None, watching(tmp_path)), []
    write(tmp_path, *range(1, 9))
    for number in range(9):
        came_at.append(next(frames).came_at)
        if number == 2:
            write(tmp_path, 9)
        clock.sleep(1)  # A slow inspection.
    assert came_at == pytest.approx([0] * 8 + [3], abs=0.2)


@pytest.mark.parametrize(
    ("mode", "orientation", "kept"), [("L", 1, True), ("L", 3, False), ("RGB", 1, False)]
)
def test_a_jpeg_is_kept_if_it_is_the_picture_that_is_inspected(tmp_path, mode, orientation, kept):
    frames, exif = filter(None, watching(tmp_path)), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.new(mode, (48, 64)).save(path := tmp_path / "frame_1.jpg", exif=exif)
    assert next(frames).jpeg == (path.read_bytes() if kept else None)


def test_for_a_strip_the_newest_wins_and_the_rest_are_counted(tmp_path, during):
    frames = watching(tmp_path, every=False)
    write(tmp_path, 1, 2, 3)
    assert during(frames, 1) == [-2, 3]


def test_slabs_are_read_one_after_another_but_not_those_with_a_verdict(tmp_path):
    for slab in ("S9", "S10", "S8"):
        write(tmp_path / "in" / slab / "left", 1, 2)
        write(tmp_path / "in" / slab / "right", 1)
    (tmp_path / "done").mkdir()
    (tmp_path / "done/S8").touch()
    source = FolderSource(kind="folder", path=tmp_path / "in")
    frames = filter(None, slab_folder_frames(source, "left", tmp_path / "done", Reading(every=True)))
    assert [next(frames).slab for _ in range(4)] == ["S9", "S9", "S10", "S10"]
