import torch

from millsight.training.optimiser import levelled


def test_a_step_keeps_the_gradients_directions_and_evens_out_their_sizes():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(24, 144), full_matrices=False)
    sizes = left.T @ levelled(left * torch.logspace(0, -1.5, 24) @ right) @ right.T
    assert 0.6 < sizes.diag().min() < sizes.diag().max() < 1.25
    assert (sizes - sizes.diag().diag()).abs().max() < 1e-3
