"""The commissioning page alone, on a recording."""

import logging
import shutil
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from fastapi import FastAPI

from millsight.store.history import TrendPoint
from millsight.web.api.commissioning import Draft, commissioning_routes
from millsight.web.api.transfer import FileName, Upload
from millsight.web.benches.recording import RecordingBench
from millsight.web.site import new_site

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    points: list[TrendPoint]
    """`at_s` is the picture's number."""
    frames: dict[str, int]
    """How many had each status, by its reason."""


def recording_app(bench: RecordingBench, scratch: Path) -> FastAPI:
    """`scratch` is a folder for signal logs that are opened from the page."""
    app = new_site({"/": "setup"}, on_stop=bench.close)
    app.include_router(commissioning_routes({"recording": bench}, lambda _, what: log.info("%s", what)))

    @app.put("/api/setup/recording/signals/file", status_code=204)
    def open_log(file: Upload, name: FileName) -> None:
        """Take the request's body as the recording's signal log."""
        bench.open_log(shutil.copyfile(file, scratch / uuid.uuid4().hex), name)

    @app.post("/api/setup/recording/run")
    def run(draft: Draft) -> Run:
        """Measure the whole recording with settings that are not saved."""
        results = bench.run(draft.for_trial())
        points = [TrendPoint.of(number, result) for number, result in results.items()]
        return Run(points, dict(Counter(result.status.reason for result in results.values()).most_common()))

    return app
