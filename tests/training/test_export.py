import numpy as np
import pytest
import torch

from millsight.core.errors import MillsightError
from millsight.training.export import check_parity, export_graph


def test_an_export_names_no_path_and_fails_parity_with_another_network():
    torch.manual_seed(0)
    network, samples = torch.nn.Linear(3, 2), [np.ones((4, 3), np.float32), np.ones((7, 3), np.float32)]
    graph = export_graph(network, samples, free_axes=(0,))
    assert b".py" not in graph
    with torch.no_grad():
        network.bias += 0.01
    with pytest.raises(MillsightError, match="does not score as the trained one"):
        check_parity(network, graph, samples)
