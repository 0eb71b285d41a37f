"""Plainly drawn strip footage, and a segmentation model that reads it exactly, for the file commands."""

import numpy as np
from onnx import TensorProto, helper

from millsight.formats.models import Model
from millsight.formats.video import write_video

WIDTH, HEIGHT, FPS = 160, 120, 25
CAMERA = """[strip]
mm_per_px = 2.5  # from the roll
strip_side = "bottom"
edge_roi = { x = 8, y = 50, width = 144, height = 60 }
"""
REFERENCE = "reference_roi = { x = 10, y = 4, width = 44, height = 36 }\n"
CENTRED_ROW = 80


def drawn(first_steel_row, shake_px=0, seed=0):
    """Red steel from a row down (None: no strip) and a blue polygon, on a noisy grey floor."""
    picture = np.random.default_rng(seed).integers(40, 70, (HEIGHT, WIDTH, 1), np.uint8).repeat(3, 2)
    if first_steel_row is not None:
        picture[first_steel_row + shake_px :] = 230, 90, 20
    picture[14 + shake_px : 30 + shake_px, 20:44] = 20, 60, 220
    return picture


def colour_model():
    """Its strip is whatever is red, and its polygon whatever is blue."""
    return Model("segmentation", {}, {"strip": _channel_graph(0), "reference": _channel_graph(2)})


def _channel_graph(channel):
    nodes = [
        helper.make_node("Constant", [], ["channel"], value_int=channel),
        helper.make_node("Constant", [], ["full"], value_float=255.0),
        helper.make_node("Cast", ["input"], ["levels"], to=TensorProto.FLOAT),
        helper.make_node("Gather", ["levels", "channel"], ["level"], axis=3),
        helper.make_node("Div", ["level", "full"], ["output"]),
    ]
    pixels = helper.make_tensor_value_info("input", TensorProto.UINT8, [1, None, None, 3])
    output = helper.make_tensor_value_info("output", TensorProto.FLOAT, [1, None, None])
    graph = helper.make_graph(nodes, "colour", [pixels], [output])
    return helper.make_model(
        graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]
    ).SerializeToString()


def write_pass(path):
    """Four seconds: an empty table, then a centred strip, then 4 px up the picture, then 6 px down."""
    rows = [None] * FPS + [CENTRED_ROW] * FPS + [CENTRED_ROW - 4] * FPS + [CENTRED_ROW + 6] * FPS
    with write_video(path, WIDTH, HEIGHT, FPS, crf=12) as write:
        for number, row in enumerate(rows):
            write(drawn(row, seed=number), number / FPS)


def write_log(path, lead_s=0, clock="{:.2f}".format):
    """The signals of `write_pass`, from `lead_s` before its first frame. The descaler fires at 3.6 s."""
    lines = ["time_s,strip_present,descaler,centering"]
    for tick in range(-50 * lead_s, 201):
        lines.append(f"{clock(tick / 50 + lead_s)},{tick >= 50:d},{tick >= 180:d},{50 <= tick < 100:d}")
    path.write_text("\n".join(lines))
