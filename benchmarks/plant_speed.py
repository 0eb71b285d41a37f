"""From a frame to the PLC, with one camera and with the load that two cores must hold."""

import bisect
import subprocess
import sys
import time
from contextlib import closing
from itertools import pairwise

import numpy as np

from benchmarks.measuring import table
from benchmarks.plant_rig import Mill, Poller, Reading, SlabTraffic, running_mill
from tests.plant.rig import GOP, clip, until

POLL_S, PLC_CYCLE_S = 0.001, 0.01
"""Polling ten times as often as a PLC does takes a sixth of both cores."""
STEP_MM = 5.0
ALONE_S = 30.0
SLABS = 4
SLEEPER = """
import select, time
longest_s, ended = 0, False
while not ended:
    due = time.monotonic() + 0.01
    ended = select.select([0], [], [], 0.01)[0]
    longest_s = max(longest_s, time.monotonic() - due)
print(longest_s)
"""
"""The longest that a process with no work oversleeps. A virtual machine's host may stop all its cores."""


def run() -> str:
    clip(STEP_MM)
    with running_mill(1, slab_cameras=False) as mill:
        end_at = time.monotonic() + ALONE_S
        alone = _watch(mill, POLL_S, lambda: time.monotonic() < end_at)
    with running_mill(4, slab_cameras=True) as mill:
        (traffic := SlabTraffic(mill, SLABS)).start()
        loaded = _watch(mill, PLC_CYCLE_S, traffic.is_alive)
        until(lambda: mill.service.count("slabs_total") >= SLABS, 0.2)
        count, cameras = mill.service.count, [f"slabs.{name}" for name in mill.slabs.frames]
        inspected = sum(count("frames_total", camera=name) for name in cameras)
        delay_s = sum(count("result_delay_seconds_sum", camera=name) for name in cameras) / inspected
        loaded |= {
            "Slab frames written / inspected": f"{traffic.written} / {inspected:.0f}",
            "Slabs / not fully inspected": f"{SLABS} / {count('slabs_total', verdict='incomplete'):.0f}",
            "Decoded slab frame to its result, mean, ms": f"{1000 * delay_s:.0f}",
        }
    rows = [(name, alone.get(name, ""), value) for name, value in loaded.items()]
    return table(("", "One strip camera", "Four strip and four slab cameras"), rows)


def _watch(mill: Mill, poll_s: float, going) -> dict[str, str]:
    """Poll the first camera's registers, while its strip steps to and fro at each key frame."""
    camera, readings = mill.strips["F1"], []
    dropped, measured, first = _dropped(mill), -_frames(mill), len(camera.sent)
    cpu_s, started_at = mill.cpu_s(), time.monotonic()
    sleeper = subprocess.Popen([sys.executable, "-c", SLEEPER], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with closing(Poller(mill.service.ports["modbus"])) as poller:
        while going():
            camera.clip = clip(STEP_MM) if len(camera.sent) // GOP % 2 else clip()
            readings.append(poller.read())
            time.sleep(poll_s)
    cores = (mill.cpu_s() - cpu_s) / (time.monotonic() - started_at)
    pause_ms = 1000 * float(sleeper.communicate()[0])
    # `age_ms` is rounded down, and was worked out at some time during the request.
    to_plc_ms = [
        now.age_ms + 0.5 + 1000 * (now.read_at - now.asked_at)
        for before, now in pairwise(readings)
        if now.heartbeat != before.heartbeat
    ]
    trips_ms = [1000 * (reading.read_at - reading.asked_at) for reading in readings]
    memory_mb = sum(process.memory_full_info().uss for process in mill.processes()) / 1e6
    return {
        "Decoded frame to the PLC client: median / 99th percentile, ms": _spread(to_plc_ms, 99),
        "Its floor, a Modbus round trip: median / 99th percentile, ms": _spread(trips_ms, 99),
        "Frame sent over RTSP to the PLC client: median / worst, ms": _spread(
            list(_steps_ms(camera.sent[first:], readings)), 100
        ),
        "Strip frames measured / dropped": (
            f"{measured + _frames(mill):.0f} / {_dropped(mill) - dropped:.0f}"
        ),
        "Readings that said `no_data`": f"{sum(r.status == 0 for r in readings)} of {len(readings)}",
        "Cores that the service used": f"{cores:.2f}",
        "Its memory, MB": f"{memory_mb:.0f}",
        "The machine's longest pause, ms": f"{pause_ms:.0f}",
    }


def _steps_ms(sent: list[tuple[float, object]], readings: list[Reading]):
    """From sending the first frame after each step to reading the new offset."""
    times = [reading.read_at for reading in readings]
    middle_mm = np.mean(np.nanpercentile([reading.error_mm for reading in readings], [25, 75]))
    for (_, before), (sent_at, playing) in pairwise(sent):
        if playing is not before:
            sign = 1 if playing is clip(STEP_MM) else -1
            later = readings[bisect.bisect(times, sent_at) :]
            if seen := next((r for r in later if sign * (r.error_mm - middle_mm) > 0), None):
                yield 1000 * (seen.read_at - sent_at)


def _dropped(mill: Mill) -> float:
    return sum(mill.service.count("dropped_frames_total", camera=name) for name in mill.strips)


def _frames(mill: Mill) -> float:
    return sum(mill.service.count("frames_total", camera=name) for name in mill.strips)


def _spread(values: list[float], percentile: float) -> str:
    return "{:.1f} / {:.1f}".format(*np.percentile(values, [50, percentile]))
