"""How soon the PLC learns of a failure, and how soon each part is back once its cause has gone."""

import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.measuring import table
from benchmarks.plant_rig import PERIOD_S, Mill, Poller, running_mill
from millsight.plant.plc.tags import SLAB_CAMERA, SlabCameraStatus
from millsight.strip.results import Status
from tests.plant.mill import centre
from tests.plant.rig import clip, frozen_clip, until
from tests.postgres import Postgres

POLL_S = 0.002
REPEATS = 3
WORKING = (Status.OK.number, Status.NO_SETPOINT.number)


def run() -> str:
    if not shutil.which("initdb"):
        sys.exit("put PostgreSQL's initdb and pg_ctl on PATH")
    frozen_clip()
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(Path(folder))
        postgres.start()
        try:
            postgres.new_database()
            with (
                running_mill(2, slab_cameras=True, more=f'[store]\nurl = "{postgres.url}"') as mill,
                closing(Poller(mill.service.ports["modbus"])) as poller,
            ):
                rows = list(_Failures(mill, poller, postgres).rows())
        finally:
            postgres.stop()
    header = "Failure", "Invalid at the PLC after, ms", "Working again after, s", "Frames that camera F2 lost"
    return table(header, rows)


class _Failures:
    """Each gives the seconds until the PLC knew, and from the end of the cause until all was well."""

    def __init__(self, mill: Mill, poller: Poller, postgres: Postgres) -> None:
        self._mill, self._poller, self._postgres, self._camera = mill, poller, postgres, mill.strips["F1"]

    def rows(self):
        lost = partial(self._mill.service.count, "dropped_frames_total", camera="F2")
        for name, failure, repeats in (
            ("A strip camera's stream ends", partial(self._stops, "dead"), REPEATS),
            ("It hangs, with its connection open", partial(self._stops, "hung"), REPEATS),
            ("Its picture freezes, and is still encoded and sent", self._freezes, REPEATS),
            ("Its process is killed", partial(self._process_gets, signal.SIGKILL), 1),
            ("Its process hangs", partial(self._process_gets, signal.SIGSTOP), 1),
            ("A slab camera stops under a slab", partial(self._slab_camera, frozen=False), 1),
            ("It repeats one frame", partial(self._slab_camera, frozen=True), 1),
            ("The PLC halts", self._plc_halts, 1),
            ("PostgreSQL is restarted", self._database_restarts, 1),
        ):
            before = lost()
            invalid_s, back_s = map(max, zip(*(failure() for _ in range(repeats)), strict=True))
            invalid = f"{1000 * invalid_s:.0f}" if invalid_s else "values go on"
            yield name, invalid, f"{back_s:.1f}", f"{lost() - before:.0f}"

    def _when(self, condition, register: int = 0) -> float:
        return until(lambda: (now := self._poller.read(register)) and condition(now) and now.read_at, POLL_S)

    def _invalid_at(self) -> float:
        return self._when(lambda now: now.status != Status.OK.number)

    def _back_s(self) -> float:
        since = time.monotonic()
        back_s = self._when(lambda now: now.status in WORKING and now.age_ms < 50) - since
        time.sleep(0.6)
        if self._poller.read().status != Status.OK.number:
            centre(self._mill.plc, "F1")
        return back_s

    def _stops(self, how: str) -> tuple[float, float]:
        """From its last frame, which is up to a frame period before it failed."""
        setattr(self._camera, how, True)
        invalid_s = self._invalid_at() - self._camera.sent[-1][0]
        time.sleep(1.2)  # Until the service has given up the connection.
        setattr(self._camera, how, False)
        return invalid_s, self._back_s()

    def _freezes(self) -> tuple[float, float]:
        self._camera.clip = frozen_clip()
        until(lambda: self._camera.sent[-1][1] is frozen_clip(), POLL_S)
        invalid_at = self._invalid_at()
        last_live_at = max(at for at, playing in self._camera.sent if playing is clip())
        self._camera.clip = clip()
        until(lambda: self._camera.sent[-1][1] is clip(), POLL_S)
        return invalid_at - last_live_at, self._back_s()

    def _process_gets(self, number: int) -> tuple[float, float]:
        pid, since = self._mill.service.pid_of("F1"), time.monotonic()
        os.kill(pid, number)
        return self._invalid_at() - since, self._back_s()

    def _slab_camera(self, frozen: bool) -> tuple[float, float]:
        plc, cameras, register = self._mill.plc, self._mill.slabs, SLAB_CAMERA.first_register
        first, ok = next(iter(cameras.frames)), SlabCameraStatus.OK
        plc.send("slabs", slab_present=True, slab_id=f"S{frozen:d}")
        for n in (0, 1):
            time.sleep(PERIOD_S)
            cameras.write(first, n)
        since = time.monotonic()
        for _ in range(2):
            time.sleep(PERIOD_S)
            if frozen:
                cameras.write(first, 1)
        invalid_s = self._when(lambda now: now.status != ok, register) - since
        since = time.monotonic()
        cameras.write(first, 2)
        return invalid_s, self._when(lambda now: now.status == ok, register) - since

    def _plc_halts(self) -> tuple[float, float]:
        self._mill.plc.halted, since = True, time.monotonic()
        invalid_s = self._invalid_at() - since
        self._mill.plc.halted = False
        return invalid_s, self._back_s()

    def _database_restarts(self) -> tuple[float, float]:
        problems = self._mill.service.problems
        self._postgres.stop()
        until(lambda: "store.database" in problems())
        beat = self._poller.read().heartbeat
        self._when(lambda now: now.heartbeat > beat + 15 and now.status == Status.OK.number)
        self._postgres.start()
        since = time.monotonic()
        until(lambda: "store.database" not in problems())
        return 0, time.monotonic() - since
