"""A data folder as a mill would fill it over some days, with one inspected slab and one clip at its end."""

import time
import uuid
from pathlib import Path

import numpy as np
from sqlalchemy import insert, select, text

from millsight.formats.images import encode_image
from millsight.formats.models import shipped_model
from millsight.plant.demo.mill import strip_scene
from millsight.simulate.slab import Slab
from millsight.simulate.strip_scene import FPS, Moment
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector
from millsight.store import schema
from millsight.store.evidence import Clip, SlabPictures
from millsight.store.settings import StoreSettings
from millsight.store.store import Store

COILS_A_DAY = 600
CAMERAS = "F1", "F2", "F3", "F4"
"""Each has its passes and alarms. The first also has every measurement."""
PASS_S = 60
MARKS_A_SLAB = 22
REVIEWED_A_DAY = 10
SLAB = Slab(1_000_002, {"edge": 2, "middle": 1}, 2000)
KEEP_ALL = StoreSettings(max_age_days=1e5, min_free_gb=0)

MEASUREMENTS = f"""
WITH RECURSIVE ticks(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM ticks WHERE n + 1 < {PASS_S * FPS})
INSERT INTO measurements (camera, at_s, status, error_mm, uncertainty_mm, edge_px, angle_deg)
SELECT camera, at_s + n / {FPS}.0, 'ok', peak_mm * sin(n / 97.0), 0.4 + n / 1e4, 350 + n / 1e3, n / 1e4
FROM passes CROSS JOIN ticks WHERE camera = '{CAMERAS[0]}' AND at_s >= :start AND at_s < :stop
"""


def fill(folder: Path, days: int, settings: StoreSettings = KEEP_ALL) -> None:
    rng, now_s, model = np.random.default_rng(0), time.time(), shipped_model("slab")
    with Store(folder, settings) as store:
        setup = store.add_setup("strip", strip_scene().settings)
        _inspect_slab(store, store.add_setup(model.digest, SLAB.line), now_s)
        store.flush(60)
        with store.database.transaction() as connection:
            last_slab = connection.execute(select(schema.slabs)).one()._asdict()
            marks = [row._asdict() for row in connection.execute(select(schema.faults))] * MARKS_A_SLAB
        for start_s in now_s - 86400 * np.arange(days, 0, -1):
            rows: dict[str, list[dict]] = {name: [] for name in ("passes", "alarms", "slabs", "faults")}
            for coil, at_s in enumerate(np.linspace(start_s, start_s + 86400, COILS_A_DAY, False).tolist()):
                name, key = f"{round(at_s) % 10**7:07}", uuid.uuid4().hex
                _add_coil(rows, f"C{name}", at_s, rng.normal(0, 40, len(CAMERAS)).tolist(), setup)
                reviewed = coil < REVIEWED_A_DAY
                review = {
                    "id": key,
                    "slab": f"S{name}",
                    "at_s": at_s,
                    "reviewed_s": at_s if reviewed else None,
                }
                rows["slabs"].append(last_slab | review)
                for number, mark in enumerate(marks[:MARKS_A_SLAB], 1):
                    decision = "confirmed" if reviewed and mark["origin"] == "found" else None
                    own = {"slab_id": key, "number": number, "score": mark["score"] * rng.uniform(0.98, 1)}
                    rows["faults"].append(mark | own | {"decision": decision})
            with store.database.transaction() as connection:
                for table, table_rows in rows.items():
                    connection.execute(insert(schema.metadata.tables[table]), table_rows)
                connection.execute(text(MEASUREMENTS), {"start": start_s, "stop": start_s + 86400})
        alarm_s = rows["passes"][-len(CAMERAS)]["at_s"] + PASS_S / 2
        store.raise_alarm("clip", CAMERAS[0], "off_centre_alarm", "With a clip", alarm_s)
    jpeg = encode_image(strip_scene().render(Moment(5)), ".jpg")
    Clip(folder, "clip").save([(alarm_s + tenths / 10, jpeg) for tenths in range(-50, 50)])


def _add_coil(rows: dict[str, list[dict]], coil: str, at_s: float, peaks_mm: list[float], setup: str) -> None:
    for camera, peak_mm in zip(CAMERAS, peaks_mm, strict=True):
        both = {"id": uuid.uuid4().hex, "at_s": at_s, "setup_id": setup}
        counts = {"frames": PASS_S * FPS, "measured": PASS_S * FPS, "blind": 0, "operator_sign": -1}
        figures = {"end_s": at_s + PASS_S, "mean_mm": 0.0, "peak_mm": peak_mm}
        rows["passes"].append(both | counts | figures | {"camera": camera, "coil": coil})
        if abs(peak_mm) >= 30:
            alarm = {"kind": "off_centre_warning", "message": "The strip is 30 mm or more off centre"}
            rows["alarms"].append(both | alarm | {"source": camera, "subject": coil})


def _inspect_slab(store: Store, setup: str, at_s: float) -> None:
    inspector = SlabInspector(open_detector(shipped_model("slab")), SLAB.line)
    pictures = SlabPictures(store.folder, "last")
    inspector.begin("LAST")
    for camera in SLAB.line.cameras:
        for number in range(SLAB.frame_count):
            frame, _ = SLAB.render(camera.name, number)
            pictures.add_frame(camera.name, inspector.inspect(frame, camera.name).first_row, frame)
    store.save_slab(inspector.finish(), setup, at_s, pictures)
