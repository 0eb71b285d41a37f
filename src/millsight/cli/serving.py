"""The whole of `plant.toml`: the live service with its web pages on top."""

import gc
import sys
import tempfile
from collections.abc import Callable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from millsight.cli.plant import wait_for
from millsight.core.errors import ConfigError
from millsight.formats.config import parse_settings
from millsight.plant.cameras.settings import RtspSource
from millsight.plant.check import Finding, check_plant, finding
from millsight.plant.logs import log_as_json, part_log
from millsight.plant.service import Plant
from millsight.plant.settings import PlantSettings, read_plant
from millsight.web.app import plant_app
from millsight.web.server import check_web, serving
from millsight.web.settings import WebSettings

SWITCH_INTERVAL_S = 0.0005
"""How long a page or the store may keep the interpreter from a thread that has a result for the PLC."""


class PlantFile(PlantSettings):
    web: WebSettings = WebSettings()


def serve_file(path: Path, data: Path | None, free_ports: bool, stop: Sized) -> None:
    """Run until `stop` is no longer empty."""
    _serve(_read(path, data, free_ports), stop)


def serve_demo(data: Path | None, free_ports: bool, stop: Sized) -> None:
    from millsight.plant.demo.launch import demo_mill

    with ExitStack() as stack:
        data = data or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="millsight-demo-")))
        if data.is_dir() and any(data.iterdir()) and not (data / "demo").is_dir():
            raise ConfigError(f"{data} is not empty: the demo deletes old results, so give it a new folder")
        path, start_mill = stack.enter_context(demo_mill(data / "demo"))
        _serve(_read(path, data, free_ports), stop, lambda plant: start_mill(plant.links.ports["modbus"]))


@contextmanager
def serving_camera(url: str, config: Path, model: Path | None, data: Path, web: WebSettings) -> Iterator[str]:
    """A plant of one strip camera and no PLC. Gives the address of its set-up page."""
    source = parse_settings({"kind": "rtsp", "url": url}, RtspSource, "VIDEO")
    camera = {"name": "camera", "source": source, "config": config, "model": model}
    no_servers = {"modbus": {"enabled": False}, "opcua": {"enabled": False}}
    tables = {"data": data, "strip_camera": [camera], "plc": no_servers}
    plant = Plant(PlantSettings.model_validate(tables))
    with serving(plant_app(plant, web), web) as address, plant:
        yield f"{address}/setup"


def check_file(path: Path, data: Path | None) -> list[Finding]:
    settings = _read(path, data, free_ports=False)
    return [*check_plant(settings), finding("web", partial(_check_pages, settings.web))]


def _check_pages(web: WebSettings) -> str:
    check_web(web)
    return "works"


def _read(path: Path, data: Path | None, free_ports: bool) -> PlantFile:
    settings = read_plant(path, PlantFile)
    if data:
        settings = settings.model_copy(update={"data": data.absolute()})
    if free_ports:
        free, plc = {"port": 0}, settings.plc
        servers = {"modbus": plc.modbus.model_copy(update=free), "opcua": plc.opcua.model_copy(update=free)}
        changes = {"plc": plc.model_copy(update=servers), "web": settings.web.model_copy(update=free)}
        settings = settings.model_copy(update=changes)
    return settings


def _serve(settings: PlantFile, stop: Sized, started: Callable[[Plant], None] = lambda plant: None) -> None:
    log_as_json()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    plant = Plant(settings)
    with serving(plant_app(plant, settings.web), settings.web) as address, plant:
        started(plant)
        # A full collection that walked the OPC UA address space would hold up the PLC for 100 ms.
        gc.collect()
        gc.freeze()
        gc.enable()
        part_log("service", web=address, **plant.links.ports, data=str(settings.data)).info("started")
        print(f"Millsight is at {address}", flush=True)
        wait_for(stop)
    part_log("service").info("stopped")
