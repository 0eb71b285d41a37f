"""Trained torch networks as ONNX graphs, checked to compute what the network did."""

import copy
import logging
import warnings
from collections.abc import Sequence

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

from millsight.core.errors import MillsightError

# Relative to an output's largest value. Reordered float32 sums differ by about a hundredth of this.
PARITY_TOLERANCE = 1e-3


def export_graph(
    network: torch.nn.Module,
    samples: Sequence[NDArray],
    outputs: Sequence[str] = ("output",),
    free_axes: Sequence[int] = (),
) -> bytes:
    """The ONNX graph of `network`, which takes one tensor (named "input") and returns `outputs`.

    The first of `samples` is traced, and needs a size above 1 on the `free_axes`, which may then have
    any size. All of them are checked, so give real input, in more than one size if any axis is free.
    """
    network = copy.deepcopy(network).cpu().eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (torch.tensor(np.ascontiguousarray(samples[0])),),
            input_names=["input"],
            output_names=list(outputs),
            dynamic_shapes=(dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC),),
            external_data=False,
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of the machine that trained.
    graph: bytes = program.model_proto.SerializeToString()
    check_parity(network, graph, samples)
    return graph


def check_parity(network: torch.nn.Module, graph: bytes, samples: Sequence[NDArray]) -> None:
    """Refuse a graph whose outputs on `samples` are not the network's."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    for sample in map(np.ascontiguousarray, samples):
        with torch.no_grad():
            trained = network(torch.tensor(sample))
        trained = (trained,) if isinstance(trained, torch.Tensor) else trained
        for expected, exported in zip(trained, session.run(None, {"input": sample}), strict=True):
            expected = expected.numpy().astype(np.float64)
            limit = PARITY_TOLERANCE * max(np.abs(expected).max(), 1.0)
            if expected.shape != exported.shape or not np.abs(expected - exported).max() <= limit:
                raise MillsightError("the exported model does not score as the trained one did")
