"""Graphs in 8-bit arithmetic, which is half as fast again, and more on processors with VNNI.

Weights keep to 7 bits, which the other processors need to give the same sums.
"""

import logging
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import onnx
from onnxruntime import quantization

from millsight.slab.network import Plane


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: Sequence[Plane]) -> None:
        self._feeds = ({"input": sample} for sample in samples)

    def get_next(self) -> dict[str, Plane] | None:
        return next(self._feeds, None)


def products_in_8_bits(graph: bytes) -> bytes:
    return _converted(quantization.quantize_dynamic, graph, op_types_to_quantize=["MatMul"])


def convolutions_in_8_bits(graph: bytes, samples: Sequence[Plane]) -> bytes:
    """`samples` set each layer's range. The first and the last layers are better left in floating point."""
    nodes = onnx.load_from_string(graph).graph.node
    outer = [node.name for node in nodes if {"input", "fault.weight", "kind.weight"} & set(node.input)]
    return _converted(
        quantization.quantize_static,
        graph,
        calibration_data_reader=_Samples(samples),
        quant_format=quantization.QuantFormat.QOperator,
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_exclude=outer,
    )


def _converted(convert: Callable[..., None], graph: bytes, **options: Any) -> bytes:
    with tempfile.TemporaryDirectory(prefix="millsight-") as folder:
        path = Path(folder, "graph.onnx")
        path.write_bytes(graph)
        logging.disable(logging.WARNING)  # Its advice to optimise first goes to the root logger.
        try:
            convert(path, path, per_channel=True, reduce_range=True, **options)
        finally:
            logging.disable(logging.NOTSET)
        return path.read_bytes()
