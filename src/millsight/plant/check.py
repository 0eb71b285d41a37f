"""`millsight check`: try every camera, file and connection once, and say what is wrong."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from millsight.core.errors import InputError, MillsightError
from millsight.formats.models import read_model
from millsight.plant import instruments
from millsight.plant.cameras.opening import Feed
from millsight.plant.plc.links import check_links
from millsight.plant.probe import probe
from millsight.plant.settings import PlantSettings, SlabLineSettings, StripCameraSettings
from millsight.plant.worker import describe
from millsight.store.database import check_database


@dataclass(frozen=True)
class Finding:
    part: str
    ok: bool
    text: str


def check_plant(plant: PlantSettings) -> list[Finding]:
    """Nothing is written to a PLC."""
    tags = instruments.live_tags(plant)
    checks: dict[str, Callable[[], str]] = {
        camera.name: partial(_check_strip, camera, plant.provider) for camera in plant.strip_camera
    }
    if line := plant.slab_line:
        checks[line.name] = partial(_check_slab_model, line, plant.provider)
        for name, feed in instruments.slab_feeds(line, instruments.line_settings(line)).items():
            checks[f"{line.name}.{name}"] = partial(_check_slab_camera, f"{line.name}.{name}", feed)
    checks["store.database"] = partial(check_database, plant.data, plant.store)
    with ThreadPoolExecutor(len(checks)) as pool:
        findings = pool.map(finding, checks, checks.values())
        links = check_links(plant.plc, tags)
        return [
            *findings,
            *(Finding(f"plc.{name}", not fault, fault or "works") for name, fault in links.items()),
        ]


def finding(part: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(part, True, check())
    except (MillsightError, OSError) as error:
        return Finding(part, False, describe(error))


def _check_strip(camera: StripCameraSettings, provider: str) -> str:
    settings = instruments.strip_settings(camera)
    seen = probe(camera.name, Feed(camera.source, settings.bit_depth if settings else None))
    if seen.size is None:
        raise InputError(f"{camera.source}: opens, but gives {seen}")
    if settings is None:
        raise InputError(f"{seen}, but {camera.config} does not exist: write it on the commissioning page")
    settings.check_fits(*seen.size)
    instruments.strip_control(camera, settings, instruments.strip_model(camera, provider))
    instruments.as_replayed(camera, settings)
    if seen.oldest_s is None or seen.oldest_s > camera.stale_after_s:
        raise InputError(f"{seen}: too slow for stale_after_s = {camera.stale_after_s:g}")
    return str(seen)


def _check_slab_model(line: SlabLineSettings, provider: str) -> str:
    model = read_model(instruments.slab_model_path(line), provider)
    threshold = instruments.slab_threshold(model, instruments.line_settings(line), line.threshold)
    return f"{model.method} model, threshold {threshold:.3g}"


def _check_slab_camera(part: str, feed: Feed) -> str:
    seen = probe(part, feed)
    if seen.lost:
        raise InputError(f"{feed.source}: {seen}")
    return str(seen) if seen.size else f"{feed.source}: opens; no frames, as is usual between slabs"
