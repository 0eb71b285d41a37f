"""The edge network into a model file, and back."""

from typing import Any

import onnx
import torch

from millsight.core.errors import InputError
from millsight.formats.models import Model
from millsight.strip.edge import SEES_TABLE
from millsight.training.export import export_graph
from millsight.training.strip_network import EdgeNetwork, Lessons


def edge_model(network: EdgeNetwork, lessons: Lessons, training: dict[str, Any]) -> Model:
    """A model of `network`, checked on the clearest lessons: where no edge shows, rounding picks the row."""
    graph = export_graph(network, list(lessons.clearest(8)[:, None]), ("marks", "beliefs"))
    return Model("edge", {"training": training, SEES_TABLE: True}, {"edge": graph})


def edge_network(model: Model) -> EdgeNetwork:
    """The network of `model`, to train further. Its graph keeps the weights under their own names."""
    model.require("edge")
    graph = onnx.load_from_string(model.graphs["edge"]).graph
    weights = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    network = EdgeNetwork()
    if "stem.weight" in weights and weights["stem.weight"].shape != network.stem.weight.shape:
        weights = {name: _from_rows_first(name, weight) for name, weight in weights.items()}
    missing = network.load_state_dict(weights, strict=False).missing_keys
    if any(model.manifest.get(SEES_TABLE) or not name.startswith("compare") for name in missing):
        raise InputError("the model's edge network has other layers than this Millsight trains")
    return network


def _from_rows_first(name: str, weight: torch.Tensor) -> torch.Tensor:
    """A weight of a stored network whose layers are (rows, columns), with a channel for each colour."""
    if name in ("stem.weight", "compare.weight"):
        return weight.unflatten(1, (-1, 3)).permute(0, 1, 4, 2, 3).flatten(2, 3)
    return weight.mT if weight.ndim == 4 else weight
