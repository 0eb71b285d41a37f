"""GenICam cameras, through harvesters. Buffers are read raw, as it pads rows that were never taken."""

from contextlib import suppress
from typing import Any

from genicam import genapi, gentl
from harvesters.core import Callback, Harvester

from millsight.core.errors import InputError
from millsight.plant.cameras.frames import Frames, Gap, LiveFrame
from millsight.plant.cameras.pixels import PIXEL_FORMATS, PixelFormat
from millsight.plant.cameras.settings import GenicamSource

BUFFERS = 16
FETCH_TIMEOUT_S = 0.1
IDLE_FETCHES_BETWEEN_CHECKS = 10
ID_WRAP = 0xFFFF
"""GigE Vision counts frames from 1 to this, and starts again."""


class _Incomplete(Callback):
    """Counts the buffers that harvesters gives back to the pool because packets were lost."""

    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


def genicam_frames(source: GenicamSource) -> Frames:
    try:
        with Harvester() as harvester:
            harvester.add_file(str(source.producer), check_existence=True, check_validity=True)
            harvester.update()
            found = [device.serial_number for device in harvester.device_info_list]
            if source.serial_number not in found:
                raise InputError(f"not found; the producer sees {', '.join(found) or 'no camera'}")
            with harvester.create(found.index(source.serial_number)) as acquirer:
                _set_features(acquirer.remote_device.node_map, source)
                yield from acquire(acquirer)
    except FileNotFoundError:
        raise InputError(f"{source.producer}: no such file") from None
    except (InputError, OSError, genapi.GenericException, gentl.GenericException) as error:
        raise InputError(f"{source}: {' '.join(str(error).split())}") from None


def acquire(acquirer: Any) -> Frames:
    """The frames of a harvesters image acquirer, and a gap for each one that it lost."""
    features = acquirer.remote_device.node_map
    pixels = _pixel_format(features)
    acquirer.num_buffers = BUFFERS
    acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, incomplete := _Incomplete())
    acquirer.start()
    last_id, idle = None, 0
    while True:
        reported = incomplete.count
        buffer = acquirer.try_fetch(timeout=FETCH_TIMEOUT_S, is_raw=True)
        if incomplete.count > reported:
            yield Gap()
        if buffer is None:
            idle += 1
            if idle % IDLE_FETCHES_BETWEEN_CHECKS == 0:
                # A camera that waits for its trigger answers this; one that has gone raises an error.
                features.Width.get_value(False, True)
            yield None
            continue
        try:
            frame_id, time_s, picture = buffer.frame_id, _time_s(buffer), _valid_rows(buffer, pixels)
        finally:
            buffer.parent.queue_buffer(buffer)
        if last_id is not None and (lost := _lost_between(last_id, frame_id) - incomplete.count) > 0:
            yield Gap(lost)
        last_id, incomplete.count = frame_id, 0
        yield LiveFrame(picture, time_s) if len(picture) else Gap()


def _lost_between(last_id: int, frame_id: int) -> int:
    if frame_id > last_id:
        return frame_id - last_id - 1
    wrapped = ID_WRAP - BUFFERS < last_id <= ID_WRAP
    return max(ID_WRAP - last_id + frame_id - 1, 0) if wrapped else 1


def _time_s(buffer: Any) -> float | None:
    with suppress(gentl.GenericException):
        return buffer.timestamp_ns / 1e9
    return None


def _set_features(features: Any, source: GenicamSource) -> None:
    for name, value in source.features.items():
        try:
            getattr(features, name).value = value
        except AttributeError:
            raise InputError(f"has no feature {name}") from None
        except (TypeError, genapi.GenericException) as error:
            raise InputError(f"refuses {name} = {value!r}: {error}") from None


def _pixel_format(features: Any) -> PixelFormat:
    """Check what the camera is about to send."""
    name, width, height = features.PixelFormat.value, features.Width.value, features.Height.value
    if name not in PIXEL_FORMATS:
        raise InputError(f"sends {name}; set the feature PixelFormat to one of {', '.join(PIXEL_FORMATS)}")
    if (mode := features.AcquisitionMode.value) != "Continuous":
        raise InputError(f"its AcquisitionMode is {mode}; set that feature to Continuous")
    if height < 1:
        raise InputError("its Height is 0; set the feature Height to the rows that make a frame")
    if width * PIXEL_FORMATS[name].bits % 8:
        raise InputError(f"a row of {width} {name} pixels ends inside a byte; set Width to a multiple of 4")
    return PIXEL_FORMATS[name]


def _valid_rows(buffer: Any, pixels: PixelFormat) -> Any:
    """The rows that the camera took. A line-scan camera ends a frame early when its trigger falls."""
    rows, padding, start, filled = buffer.height, 0, 0, len(buffer.raw_buffer)
    # A producer need not answer these.
    with suppress(gentl.GenericException):
        rows = buffer.delivered_image_height or rows
    with suppress(gentl.GenericException):
        padding = buffer.padding_x
    with suppress(gentl.GenericException):
        start = buffer.image_offset
    with suppress(gentl.GenericException):
        filled = buffer.size_filled
    rows = min(rows, max(filled - start, 0) // (pixels.row_bytes(buffer.width) + padding))
    return pixels.picture(memoryview(buffer.raw_buffer)[start:], buffer.width, rows, padding) if rows else ()
