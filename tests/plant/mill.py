"""A plant's files, and slab cameras that write into its folders."""

import itertools
from collections import defaultdict
from functools import cache

from millsight.formats.config import write_settings
from millsight.formats.images import encode_image
from millsight.plant import instruments
from millsight.plant.demo.mill import FIRST_SLAB_SEED, strip_scene
from millsight.plant.plc.stand_in import StandInPlc
from millsight.plant.settings import PlantSettings, read_plant
from millsight.simulate.slab import Slab
from millsight.slab.settings import Face, LineFile
from millsight.strip.results import Status
from millsight.strip.settings import CameraFile
from tests.plant.rig import until


@cache
def short_slab(cameras=2):
    return Slab(FIRST_SLAB_SEED, {}, 750, cameras, [Face.TOP])


@cache
def slab_frames(slab):
    """Each camera's frames, as JPEG."""
    return {
        camera.name: [encode_image(slab.render(camera.name, n)[0], ".jpg") for n in range(slab.frame_count)]
        for camera in slab.line.cameras
    }


def write_plant(folder, strips=None, slab=None, line="", more=""):
    """`strips` are RTSP addresses by name. `line` goes under `[slab_line]`, and `more` at the end."""
    text = ""
    write_settings(folder / "camera.toml", CameraFile(strip=strip_scene().settings))
    for name, url in (strips or {}).items():
        source = f'{{ kind = "rtsp", url = "{url}" }}'
        text += f'[[strip_camera]]\nname = "{name}"\nconfig = "camera.toml"\nsource = {source}\n'
    if slab:
        write_settings(folder / "line.toml", LineFile(slab=slab.line))
        text += f'[slab_line]\nconfig = "line.toml"\n{line}\n'
        for camera in slab.line.cameras if "folder" not in line else ():
            (folder / camera.name).mkdir(exist_ok=True)
            text += f'sources.{camera.name} = {{ kind = "folder", path = "{camera.name}" }}\n'
    text += "" if "[plc.opcua]" in more else "[plc.opcua]\nport = 0\n"
    (folder / "plant.toml").write_text(f"{text}[plc.modbus]\nport = 0\n{more}\n")
    return folder / "plant.toml"


def stand_in_plc(plant_file, modbus_port):
    return StandInPlc(instruments.live_tags(read_plant(plant_file, PlantSettings)), modbus_port)


def centre(plc, *names, coil_id="C1"):
    """Hold the strips in the guides until each gauge has a setpoint, and measures."""

    def centred():
        for name in names:
            plc.send(name, strip_present=True, centering=True, coil_id=coil_id)
        for name in names:
            reading(plc, name, Status.CENTERING)
        for name, beat in {name: plc.read(name)["heartbeat"] for name in names}.items():
            until(lambda name=name, beat=beat: (plc.read(name)["heartbeat"] - beat) % 2**16 > 15)
        for name in names:
            plc.send(name, centering=False)
        return all(reading(plc, name, Status.OK, Status.NO_SETPOINT)["status"] == 1 for name in names)

    until(centred)


def reading(plc, name, *statuses):
    """The PLC's first reading of a block that has one of these statuses."""
    numbers = [getattr(status, "number", status) for status in statuses]
    return until(lambda: (values := plc.read(name))["status"] in numbers and values, 0.01)


class SlabCameras:
    """Write a slab's frames into the folders that `write_plant` names, counting on from slab to slab."""

    def __init__(self, folder, slab):
        self.frames = slab_frames(slab)
        self._folder = folder
        self._numbers = defaultdict(itertools.count)

    def write(self, camera, n):
        path = self._folder / camera / f"frame_{next(self._numbers[camera])}.jpg"
        path.write_bytes(self.frames[camera][n])
        return path

    def lose(self, camera):
        next(self._numbers[camera])
