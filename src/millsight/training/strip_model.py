"""The edge network into a model file, and back."""

from typing import Any

import onnx
import torch

from millsight.core.errors import InputError
from millsight.core.geometry import Picture
from millsight.formats.models import Model
from millsight.training.export import export_graph
from millsight.training.strip_network import EdgeNetwork


def edge_model(network: EdgeNetwork, pictures: Picture, training: dict[str, Any]) -> Model:
    """A model of `network`, checked on some of the binned `pictures`."""
    samples = [picture[None] for picture in pictures[:8]]
    return Model(
        "edge", {"training": training}, {"edge": export_graph(network, samples, ("marks", "beliefs"))}
    )


def edge_network(model: Model) -> EdgeNetwork:
    """The network of `model`, to train further. Its graph keeps the weights under their own names."""
    model.require("edge")
    graph = onnx.load_from_string(model.graphs["edge"]).graph
    weights = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    network = EdgeNetwork()
    if network.load_state_dict(weights, strict=False).missing_keys:
        raise InputError("the model's edge network has other layers than this Millsight trains")
    return network
