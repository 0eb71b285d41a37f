import torch

from millsight.training.strip_segmentation import FAMILY, PUBLISHED, EncoderDecoder
from millsight.training.strip_sweep import trials


def test_the_family_is_numbered_as_in_the_paper():
    assert len(set(trials(["strip", "reference"], None, None))) == 36
    assert [FAMILY.index(PUBLISHED[part]) + 1 for part in ("strip", "reference")] == [3, 12]


def test_the_strip_network_has_the_weights_that_its_layers_give():
    weights = (3 * 3 * 3 * 8 + 8) + (4 * 4 * 8 * 8 + 8) + (8 * 2 + 2)
    assert sum(tensor.numel() for tensor in EncoderDecoder(PUBLISHED["strip"]).parameters()) == weights


def test_every_architecture_gives_a_probability_for_each_pixel():
    pixels = torch.randint(256, (1, 16, 24, 3), dtype=torch.uint8)
    for architecture in FAMILY:
        probability = EncoderDecoder(architecture)(pixels)
        assert probability.shape == (1, 16, 24)
        assert ((probability > 0) & (probability < 1)).all()
