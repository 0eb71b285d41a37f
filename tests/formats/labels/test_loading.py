import csv
import pickle

import pytest

from millsight.core.errors import ConfigError, InputError
from millsight.formats.labels import load_all_good, load_labelled
from tests.formats.labels.exports import FRAME, coco, painted, save, voc

MASK, EMPTY = painted((255, 8, 8, 9, 9)), painted()


def verdicts(labelled):
    return {example.name: example.defective for example in labelled.examples}


def test_a_missing_label_stops_the_command_until_it_is_explained(tmp_path):
    save(tmp_path, {"a.jpg": FRAME, "a.png": MASK, "b.jpg": FRAME, "c.jpg": FRAME, "c.png": EMPTY})
    with pytest.raises(ConfigError, match=r"1 of 3 frames .*b\.jpg.*--unlabelled clean\|skip.*--index"):
        load_labelled(tmp_path, tmp_path)
    assert verdicts(load_labelled(tmp_path, tmp_path, unlabelled="skip")) == {"a.jpg": 1, "c.jpg": 0}
    assert verdicts(load_labelled(tmp_path, tmp_path, unlabelled="clean")) == {
        "a.jpg": 1,
        "b.jpg": 0,
        "c.jpg": 0,
    }


def test_the_index_selects_judges_and_groups_the_frames(tmp_path):
    index = (
        "Image;Defective;Group\nframes\\a.png;1;S1\nb.png;0;s1 \nc.png;1;\nunknown.png;;S2\ngone.png;0;S2\n"
    )
    frames = {f"frames/{name}.png": FRAME for name in ("a", "b", "c", "unknown", "unlisted")}
    save(tmp_path, frames | {"labels/a.xml": voc(1, 1, 5, 5), "index.csv": index})
    labelled = load_labelled(tmp_path / "frames", tmp_path / "labels", tmp_path / "index.csv", "clean")
    assert [(one.name, one.classes, one.located, one.group) for one in labelled.examples] == [
        ("a.png", ("crack",), True, "s1"),
        ("b.png", (), True, "s1"),
        ("c.png", ("crack",), False, None),
    ]
    assert labelled.audit.problems == ["gone.png: is in the index, but there is no such frame"]
    assert verdicts(load_labelled(tmp_path / "frames", tmp_path / "index.csv")) == verdicts(labelled)
    assert verdicts(load_all_good(tmp_path / "frames", tmp_path / "index.csv")) == {"b.png": False}


def test_masks_mirror_folders_in_which_names_repeat(tmp_path):
    frames = {f"images/{slab}/{camera}/0.png": FRAME for slab in ("s1", "s2") for camera in ("left", "right")}
    save(
        tmp_path,
        frames | {"masks/s1/right/0.png": MASK, "masks/s2/left/0.png": MASK, "masks/s3/left/0.png": MASK},
    )
    labelled = load_labelled(tmp_path / "images", tmp_path / "masks", unlabelled="clean")
    assert [(one.group, one.defective) for one in labelled.examples] == [
        ("s1", 0),
        ("s1", 1),
        ("s2", 1),
        ("s2", 0),
    ]
    assert labelled.audit.figures["unmatched"] == 1
    one_slab = load_labelled(tmp_path / "images" / "s1", tmp_path / "masks", unlabelled="clean")
    assert verdicts(one_slab) == {"left/0.png": False, "right/0.png": True}


def test_a_label_that_fits_two_frames_or_a_frame_with_two_labels_is_refused(tmp_path):
    save(tmp_path, {"s1/a.png": FRAME, "s2/a.png": FRAME, "x/one.json": coco({"bbox": [1, 1, 5, 5]})})
    with pytest.raises(InputError, match=r"a\.png could be .*s1.* or .*s2"):
        load_labelled(tmp_path, tmp_path / "x", unlabelled="clean")
    save(tmp_path, {"x/two.json": coco({"bbox": [9, 1, 5, 5]})})
    with pytest.raises(InputError, match="two labels that differ"):
        load_labelled(tmp_path / "s1", tmp_path / "x")


def test_masks_in_a_folder_of_any_name_among_the_frames_are_not_frames(tmp_path):
    save(tmp_path, {"img_007.png": FRAME, "img_008.png": FRAME, "Masken/7.png": EMPTY, "Masken/8.png": MASK})
    assert verdicts(load_labelled(tmp_path, tmp_path / "Masken")) == {
        "img_007.png": False,
        "img_008.png": True,
    }


def test_a_damaged_mask_does_not_make_its_frame_clean(tmp_path):
    save(tmp_path, {"s1/a.jpg": FRAME, "s1/a_label.png": MASK, "s2/a.jpg": FRAME, "s2/a_label.png": "half"})
    with pytest.raises(InputError, match=r"s2.a_label\.png: not a PNG"):
        load_labelled(tmp_path, tmp_path, unlabelled="clean")


def test_tags_are_classes_only_in_a_set_without_shapes(tmp_path):
    def export(last):
        tags = [
            f'<image name="{name}.png"><tag label="{tag}"/></image>'
            for name, tag in [("a", "No defect"), ("b", "night")]
        ]
        return {"all.xml": f'<annotations>{"".join(tags)}<image name="c.png">{last}</image></annotations>'}

    save(tmp_path, {f"{name}.png": FRAME for name in "abc"} | export(""))
    assert [one.classes for one in load_labelled(tmp_path, tmp_path).examples] == [(), ("night",), ()]
    save(tmp_path, export('<points label="pit" points="5,5"/>'))
    with pytest.raises(ConfigError, match=r"no label \(b\.png\)"):
        load_labelled(tmp_path, tmp_path)


def test_the_audit_accounts_for_every_frame_and_label(tmp_path):
    frames = {f"images/{name}.png": FRAME for name in ("a", "b", "c", "small", "other")} | {
        "images/cut.png": "half"
    }
    labels = {
        "a.xml": voc(1, 1, 5, 5, "Crack"),
        "b.xml": voc(1, 1, 5, 5, "crack "),
        "c.xml": "<annotation/>",
        "stray.xml": voc(1, 1, 5, 5),
        "small.png": MASK[:30],
        "cut.png": MASK,
    }
    save(tmp_path, frames | {f"labels/{name}": labels[name] for name in labels})
    (tmp_path / "labels" / "notes.txt").write_bytes("Gepr\u00fcft".encode("cp1252"))
    labelled = load_labelled(tmp_path / "images", tmp_path / "labels", unlabelled="skip")
    assert str(labelled.audit).splitlines() == [
        "Audit (masks, VOC)",
        "  images: 6, labelled: 2, clean: 1, not located: 0, groups: 3, skipped: 1, unmatched: 1, "
        "wrong size: 1, unreadable: 1",
        "  per class: Crack: 2",
        "  labels without a frame: stray",
    ]
    assert "is 80x48, but small.png is for 80x30" in labelled.audit.problems[1]
    assert labelled.class_named("CRACK") == "Crack"
    assert pickle.loads(pickle.dumps(labelled.examples[0])).mask().sum() == 25


@pytest.mark.parametrize(
    ("name", "not_located"),
    [("gc10-det", 0), ("kolektor-sdd", 0), ("magnetic-tile", 2), ("neu-det", 0), ("severstal", 15)],
)
def test_real_sets_load_as_they_lie_and_agree_with_their_index(data, name, not_located):
    folder = data / "surface" / name
    with (folder / "index.csv").open() as file:
        rows = list(csv.DictReader(file))
    labelled = load_labelled(folder, folder, folder / "index.csv")
    assert verdicts(labelled) == {row["image"]: row["defective"] == "1" for row in rows if row["defective"]}
    figures = labelled.audit.figures
    assert (figures["images"], figures["not_located"], figures["unmatched"]) == (len(rows), not_located, 0)
    assert labelled.audit.problems == labelled.audit.overruled == []
