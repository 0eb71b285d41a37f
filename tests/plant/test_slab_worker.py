"""A slab camera's worker, fed by hand."""

import time

import numpy as np
import pytest

from millsight.formats.models import shipped_model
from millsight.plant.cameras.frames import Gap, LiveFrame
from millsight.plant.cameras.opening import Feed
from millsight.plant.cameras.settings import FolderSource
from millsight.plant.slab_worker import (
    MAX_WAITING,
    Arrived,
    Begin,
    Inspected,
    Lost,
    Passing,
    Released,
    SlabJob,
    SlabWorker,
)
from millsight.plant.worker import Trouble
from millsight.slab.joining import join_slab
from millsight.store.evidence import SlabPictures
from tests.plant.mill import short_slab

PERIOD_S, END_AFTER_S = 0.5, 3.0


@pytest.fixture(scope="module")
def frames():
    return [short_slab(1).render("top-centre", n)[0] for n in range(short_slab(1).frame_count)]


@pytest.fixture(scope="module")
def background():
    return short_slab(1).render("top-centre", -1)[0]


class Rig:
    def __init__(self, folder, passing):
        self.messages, self._folder, self._now = [], folder, 0.0
        self._line, self._model = short_slab(1).line, shipped_model("slab")
        feed = Feed(FolderSource(kind="folder", path=folder))
        job = SlabJob("top-centre", feed, self._line, self._model, passing, PERIOD_S, END_AFTER_S)
        self.worker = SlabWorker(job, self._take)

    def feed(self, *items):
        for item in items:
            if isinstance(item, Passing):
                self.worker.obey(item)
                continue
            self._now += PERIOD_S
            self.worker.deliver(LiveFrame(item, taken_at=self._now) if isinstance(item, np.ndarray) else item)
            self.worker.step()
        return self

    def of(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def reasons(self):
        """For each slab, why it is incomplete."""
        slabs = [join_slab("", self._line, {"top-centre": done.record}, 1) for done in self.of(Released)]
        return ["; ".join(slab.reasons).replace("top-centre: ", "") for slab in slabs]

    def _take(self, message):
        self.messages.append(message)
        if isinstance(message, Arrived):
            self.worker.obey(Begin(message.slab or "?", SlabPictures.begin(self._folder), self._model, 1))


@pytest.fixture
def signalled(tmp_path):
    return Rig(tmp_path, Passing(None))


def test_without_a_plc_the_pictures_tell_the_slabs_apart(tmp_path, frames, background):
    rig = Rig(tmp_path, None).feed(background, *frames, background, *frames)
    assert rig.reasons() == ["", ""]


def test_the_head_and_tail_may_come_outside_the_signal(signalled, frames, background):
    signalled.feed(frames[0], Passing("S1"), *frames[1:-1], Passing(None), frames[-1], background)
    assert signalled.of(Arrived) == [Arrived("S1")]
    assert signalled.reasons() == [""]
    assert not signalled.of(Lost)


@pytest.mark.parametrize("loss", [Gap(), Trouble("the cable is out")])
def test_a_gap_or_an_outage_is_not_inspected(signalled, frames, background, loss):
    signalled.feed(Passing("S1"), *frames[:2], loss, *frames[2:], Passing(None), background)
    assert signalled.reasons() == ["missing frame"]


def test_a_frozen_camera_gives_no_result_and_says_so(signalled, frames):
    signalled.feed(Passing("S1"), frames[0], *[frames[1]] * 3, Passing(None), *[frames[1]] * 8)
    assert len(signalled.of(Inspected)) == 2
    assert set(signalled.of(Trouble)) == {Trouble("the picture is frozen")}
    assert signalled.reasons() == ["the tail was not seen"]


def test_rows_padded_with_blanks_are_not_inspected(signalled, frames, background):
    padded = frames[1].copy()
    padded[600:] = 0
    signalled.feed(Passing("S1"), frames[0], padded, *frames[2:], Passing(None), background)
    assert "blank rows" in signalled.reasons()[0]
    assert signalled.of(Inspected)[1].steel


def test_stale_signals_end_the_slab_at_once(signalled, frames):
    signalled.feed(Passing("S1"), *frames[:2], Passing(None, stale=True), frames[2])
    assert signalled.reasons() == ["the tail was not seen"]


def test_steel_of_which_the_plc_says_nothing_is_counted_as_dropped(signalled, frames, background):
    signalled.feed(background, *frames, background)
    assert sum(lost.frames for lost in signalled.of(Lost)) == len(frames)
    assert not signalled.of(Arrived)


def test_files_that_waited_go_to_the_slab_that_was_there_when_they_came(signalled, frames, background):
    backlog = []
    for name in "S1", "S2":
        signalled.feed(Passing(name))
        time.sleep(0.02)  # Past a tick of any clock.
        backlog += [LiveFrame(picture, came_at=time.monotonic()) for picture in (*frames, background)]
        time.sleep(0.02)
    signalled.feed(Passing(None), *backlog, background)
    assert signalled.of(Arrived) == [Arrived("S1"), Arrived("S2")]
    assert signalled.reasons() == ["", ""]


def test_a_camera_that_outruns_the_inspection_loses_frames_and_is_not_held_up(signalled, frames, background):
    signalled.feed(Passing("S1"))
    sent = [frames[0], *(frames[1 + n % 2] for n in range(MAX_WAITING + 2))]
    for picture in sent:
        signalled.worker.deliver(LiveFrame(picture))
    for _ in sent:
        signalled.worker.step()
    signalled.feed(frames[-1], Passing(None), background)
    assert signalled.of(Lost) == [Lost(1)] * 3
    assert signalled.reasons() == ["missing frame"]


def test_the_cameras_own_jpeg_is_stored(signalled, frames, tmp_path):
    signalled.feed(Passing("S1"), LiveFrame(frames[0], jpeg=b"as it came"))
    assert [path.read_bytes() for path in tmp_path.rglob("*.jpg")] == [b"as it came"]


def test_a_gap_that_waits_behind_slow_frames_does_not_end_the_slab(tmp_path, frames, monkeypatch):
    rig, now = Rig(tmp_path, None), time.monotonic()
    items = [LiveFrame(frame, taken_at=now, slab="S1") for frame in frames]
    items[2] = Gap(1, "S1")
    for item in items:
        rig.worker.deliver(item)
    monkeypatch.setattr(time, "monotonic", lambda: now + 2 * END_AFTER_S)
    for _ in items:
        rig.worker.step()
    rig.worker.finish()
    assert rig.reasons() == ["missing frame"]
