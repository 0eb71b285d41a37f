import os

import pytest

from millsight.core.errors import ConfigError, InputError
from millsight.formats.files import atomic, check_size, discard_unfinished, list_files


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "results.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("results.csv", "old")]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_not_overwritten_under_another_name(tmp_path, link):
    source = tmp_path / "signals.csv"
    source.write_text("precious")
    link(source, tmp_path / "out.csv")
    with pytest.raises(ConfigError, match="is an input"), atomic(tmp_path / "out.csv", [None, source]):
        pass


def test_only_a_files_own_leftovers_are_discarded(tmp_path):
    abandoned = [atomic(tmp_path / name) for name in ("a.csv", "b.csv")]
    ours, theirs = (writing.__enter__() for writing in abandoned)
    ours.touch(), theirs.touch()
    discard_unfinished([tmp_path / "a.csv"])
    assert list(tmp_path.iterdir()) == [theirs]


def test_files_come_in_natural_order_without_litter_or_circles(tmp_path):
    names = ["Frame_2.png", "frame_9.png", "frame_10.png", "slab 2/a.png", "slab 10/a.png"]
    for name in [*names, "._frame_2.png", "__MACOSX/a.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "slab 2" / "back").symlink_to(tmp_path)
    assert list_files(tmp_path) == [tmp_path / name for name in names]


def test_limits_of_size_and_nesting_are_named(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(3_000_000)
    with pytest.raises(InputError, match="3 MB is past the limit of 2 MB"):
        check_size(tmp_path / "huge", 2)
    tmp_path.joinpath(*"a" * 40).mkdir(parents=True)
    with pytest.raises(InputError, match="nested past the limit of 32"):
        list_files(tmp_path)
