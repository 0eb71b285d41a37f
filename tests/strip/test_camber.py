import pytest

from millsight.strip.camber import Camber


def test_an_arc_gives_its_sagitta_once_the_length_has_passed():
    camber, radius_m = Camber(5.0), 400
    seen = [camber.see(n / 30, 4.0, -1000 * (4 * n / 30) ** 2 / (2 * radius_m)) for n in range(60)]
    assert set(seen[:37]) == {None}
    assert seen[40:] == pytest.approx([1000 * 5**2 / (8 * radius_m)] * 20)


def test_a_reversal_starts_the_length_again():
    camber = Camber(5.0)
    assert [camber.see(n / 30, 4.0, 0.0) for n in range(60)][-1] is not None
    assert camber.see(2, -4.0, 0.0) is None
