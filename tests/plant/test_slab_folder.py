"""A slab line that is a folder laid out as `<slab>/<camera>/`, with no PLC signals."""

import errno
import os

from millsight.plant.service import Plant
from millsight.plant.settings import PlantSettings, read_plant
from tests.plant.mill import short_slab, slab_frames, write_plant
from tests.plant.rig import until


def arrive(folder, slab, skip=None):
    """Whole, so that a busy test machine cannot make a pause in the slab."""
    (hidden := folder / ".new" / "top-centre").mkdir(parents=True)
    for n, jpeg in enumerate(slab_frames(short_slab(1))["top-centre"]):
        if n != skip:
            (hidden / f"{n}.jpg").write_bytes(jpeg)
    hidden.parent.rename(folder / slab)


def test_each_slab_gets_one_verdict_across_restarts_and_none_before_it_is_stored(tmp_path, monkeypatch):
    line = 'folder = "in"\nframe_period_s = 0.5\nend_after_s = 2.5'
    path = write_plant(tmp_path, slab=short_slab(1), line=line, more="[plc.opcua]\nenabled = false")
    arrive(tmp_path / "in", "Bramme ü 1")
    with Plant(read_plant(path, PlantSettings)) as plant:  # Stopped under the slab.
        until(lambda: plant.tags.results(plant.tags.by_name["slabs.top-centre"])["heartbeat"])
    assert not plant.slabs()
    with Plant(read_plant(path, PlantSettings)) as plant:
        first = until(plant.slabs)[0]
        assert (first.slab, first.verdict == "incomplete") == ("Bramme ü 1", False)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    arrive(tmp_path / "in", "S2", skip=1)
    with Plant(read_plant(path, PlantSettings)) as plant:
        monkeypatch.setattr(os, "fsync", full)
        until(lambda: "held back" in plant.health().problems.get("slabs", ""))
        assert plant.tags.results(plant.tags.by_name["slabs"])["slabs"] == 0
        monkeypatch.undo()
        assert [(slab.slab, slab.verdict) for slab in until(plant.slabs)] == [("S2", "incomplete")]
        until(lambda: plant.health().ok)
