"""Writes the simulated mill's settings files, and starts the mill."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from string import Template

from millsight.formats.config import write_settings
from millsight.plant.child import Child
from millsight.plant.demo.mill import run_mill, strip_scene
from millsight.simulate.slab import simulated_line
from millsight.slab.settings import LineFile
from millsight.strip.settings import CameraFile

TEMPLATE = Path(__file__).with_name("plant.toml")


@contextmanager
def demo_mill(folder: Path) -> Iterator[tuple[Path, Callable[[int], None]]]:
    """Gives the `plant.toml` for the mill, and the function that sets it going, given the Modbus port."""
    with closing(Child(run_mill)) as mill:
        path = _write_files(folder, rtsp_port=mill.receive())
        yield path, lambda modbus_port: mill.send((path, modbus_port))


def _write_files(folder: Path, rtsp_port: int) -> Path:
    line = simulated_line()
    for camera in line.cameras:
        (folder / "frames" / camera.name).mkdir(parents=True, exist_ok=True)
    for left_over in folder.glob("frames/*/frame_*.jpg"):
        left_over.unlink()
    write_settings(folder / "line.toml", LineFile(slab=line))
    if not (folder / "camera.toml").exists():  # What was saved on the commissioning page stays.
        write_settings(folder / "camera.toml", CameraFile(strip=strip_scene().settings))
    text = Template(TEMPLATE.read_text(encoding="utf-8")).substitute(rtsp_port=rtsp_port)
    (folder / "plant.toml").write_text(text, encoding="utf-8")
    return folder / "plant.toml"
