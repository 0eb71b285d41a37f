import math

import numpy as np
import pytest

from millsight.strip.results import Status
from millsight.strip.track import Sighting, Track

SIGMA_MM = 0.5


def walked(frames=30, noise_mm=0.0):
    """A track of a strip that walks at 90 mm/s, and so is at 3 mm times the frame's number."""
    track, noise = Track(), np.random.default_rng(0).normal(0, noise_mm, frames)
    for frame in range(frames):
        assert track.veto(Sighting(frame / 30, 3 * frame + noise[frame], 0, SIGMA_MM)) is None
    return track


@pytest.mark.parametrize("doubt", [{"sigma_mm": SIGMA_MM, "faint": True}, {"sigma_mm": 4 * SIGMA_MM}])
@pytest.mark.parametrize(
    ("time_s", "across_mm", "tilt_mm", "veto"),
    [
        (1, 91, 0, None),
        (1, 82, 0, Status.OBSCURED),
        (1, 90, 15, Status.OBSCURED),
        (1.5, 135, 0, Status.OBSCURED),
    ],
    ids=["on the path", "beside it", "across it", "long after it"],
)
def test_a_doubtful_edge_counts_only_where_the_path_leads(doubt, time_s, across_mm, tilt_mm, veto):
    assert walked().veto(Sighting(time_s, across_mm, tilt_mm, **doubt)) is veto


def test_doubtful_edges_cannot_turn_the_path_little_by_little():
    track = walked()
    vetoes = [track.veto(Sighting(1 + n / 30, 90 + 3 * n, 1.5 * n, 3 * SIGMA_MM)) for n in range(10)]
    assert (set(vetoes[:4]), set(vetoes[5:])) == ({None}, {Status.OBSCURED})


def test_a_strip_that_is_seen_to_turn_takes_its_doubtful_edges_along():
    track = walked()
    for n in range(60):
        assert track.veto(Sighting(1 + n / 30, 90 + 3 * n, 0.3 * n, SIGMA_MM, faint=n % 3 == 2)) is None


def test_an_edge_that_could_be_a_centimetre_off_is_refused_even_on_the_path():
    assert walked(noise_mm=0.3).veto(Sighting(1, 90, 0, 6)) is Status.OBSCURED


def test_faint_edges_alone_do_not_carry_the_path_for_long():
    track = walked()
    vetoes = [track.veto(Sighting(frame / 30, 3 * frame, 0, SIGMA_MM, True)) for frame in range(30, 60)]
    assert (set(vetoes[:10]), set(vetoes[20:])) == ({None}, {Status.OBSCURED})


def test_a_jump_is_believed_when_the_next_frame_agrees():
    track = walked()
    vetoes = [track.veto(Sighting(frame / 30, 20, 0, SIGMA_MM)) for frame in (30, 31)]
    assert vetoes == [Status.IMPLAUSIBLE, None]


@pytest.mark.parametrize(("tilt_mm", "veto"), [(2, None), (12, Status.IMPLAUSIBLE)])
def test_an_edge_that_turns_as_it_moves_has_jumped(tilt_mm, veto):
    track = walked()
    assert [track.veto(Sighting(frame / 30, 93, tilt_mm, SIGMA_MM)) for frame in (30, 31)] == [veto, None]


def test_a_jump_of_a_half_hidden_edge_takes_longer():
    track = walked()
    vetoes = [track.veto(Sighting(frame / 30, 20, 0, SIGMA_MM, share=0.6)) for frame in range(30, 34)]
    assert vetoes == [Status.IMPLAUSIBLE] * 3 + [None]


@pytest.mark.parametrize(
    ("across_mm", "share", "veto"), [(120, 0.5, None), (250, 0.9, None), (250, 0.5, Status.IMPLAUSIBLE)]
)
def test_after_a_gap_an_edge_far_away_must_be_clear(across_mm, share, veto):
    assert walked().veto(Sighting(3, across_mm, 0, SIGMA_MM, share=share)) is veto


def test_scatter_widens_the_uncertainty_and_movement_does_not():
    swinging = Track()
    for frame in range(300):
        swinging.veto(Sighting(frame / 30, 40 * math.sin(frame / 10), 0, SIGMA_MM))
    assert swinging.widening < 1 < 1.5 < walked(300, noise_mm=2 * SIGMA_MM).widening


def test_an_edge_that_sways_while_the_strip_stands_still_widens_the_uncertainty_within_reason():
    track = walked(300, noise_mm=0.6 * SIGMA_MM)
    quiet, swaying, let_go = (track.widening_with(scatter) / track.widening for scatter in (0, 2, 50))
    assert quiet == 1 < 1.4 < swaying <= let_go < 2
    assert track.widening_with(None) == track.widening
