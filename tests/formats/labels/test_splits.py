from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from millsight.core.errors import ConfigError
from millsight.formats.labels.splits import folds, split


class Item(NamedTuple):
    number: int
    group: str | None
    classes: tuple[str, ...]


def items(*groups):
    """From (group, class or None, count)."""
    flat = [(group, (kind,) if kind else ()) for group, kind, count in groups for _ in range(count)]
    return [Item(number, *item) for number, item in enumerate(flat)]


@given(
    st.lists(st.tuples(st.sampled_from([None, "crack", "pit"]), st.integers(1, 8)), max_size=10),
    st.integers(0, 99),
)
def test_groups_stay_whole_and_every_class_is_on_both_sides(more, seed):
    kinds = [(kind, 3) for kind in (None, "crack", "pit")] * 2 + more
    frames = items(*((f"slab {n}", kind, count) for n, (kind, count) in enumerate(kinds)))
    for parts in split(frames, 0.25, seed), folds(frames, 2, seed):
        assert sorted(parts[0] + parts[1]) == frames
        assert not {item.group for item in parts[0]} & {item.group for item in parts[1]}
        assert [{item.classes for item in part} for part in parts] == [{(), ("crack",), ("pit",)}] * 2


def test_frames_without_groups_are_shared_out_as_asked_and_by_the_seed():
    frames = items((None, None, 100), (None, "crack", 20))
    _, held = split(frames, 0.25, 0)
    assert (len(held), sum(bool(item.classes) for item in held)) == (30, 5)
    assert split(frames, 0.25, 0)[1] == held != split(frames, 0.25, 1)[1]
    assert [len(part) for part in folds(frames, 4, 0)] == [30] * 4


def test_a_class_seen_on_one_slab_is_trained_on_and_said_to_be_untested(caplog):
    frames = items(("a", "rare", 2), *((slab, kind, 4) for slab in "abcd" for kind in (None, "crack")))
    assert frames[0] in split(frames, 0.5, 0)[0]
    assert "not tested: rare" in caplog.text


@pytest.mark.parametrize(
    "groups",
    [
        [("good", None, 50), ("cracks", "crack", 9), ("cracks", None, 1), ("pits", "pit", 9)],
        [("a", "crack", 5), ("b", None, 5), ("c", None, 5)],
        [("a", "crack", 5), ("a", None, 5)],
    ],
)
def test_folders_that_are_classes_cannot_be_split(groups):
    with pytest.raises(ConfigError, match="--index"):
        split(items(*groups), 0.25, 0)
