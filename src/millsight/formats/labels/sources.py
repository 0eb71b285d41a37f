"""Recognising label files from their contents."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree
from PIL import Image

from millsight.core.errors import InputError
from millsight.formats.files import check_size, read_text
from millsight.formats.labels import coco, cvat, label_studio, labelme, run_length, voc, yolo
from millsight.formats.labels.class_names import NAME_FILES, find_name_file, read_names
from millsight.formats.labels.marks import Label
from millsight.formats.text_tables import open_table

MAX_LABEL_MB = 200
MASKS = "masks"
FORMATS = ("COCO", "CVAT", "LabelMe", "Label Studio", MASKS, "run-length CSV", "VOC", "YOLO")
"""Where several label one frame, the first counts: it says the most."""
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")

Found = tuple[str, list[Label]] | None


def read_label_files(files: Sequence[Path]) -> dict[str, list[Label]]:
    """The labels in each format. Files of other kinds are passed over, but a damaged one is an error."""
    names_for = cache(lambda folder: read_names(find_name_file(folder)))
    readers: dict[str, Callable[[Path], Found]] = {
        ".json": _read_json,
        ".xml": _read_xml,
        ".txt": lambda path: _read_yolo(path, names_for),
        **dict.fromkeys(TABLE_SUFFIXES, _read_table),
    }
    labels: dict[str, list[Label]] = {}
    for path in files:
        reader = readers.get(path.suffix.lower())
        if reader and path.name not in NAME_FILES and (found := reader(path)):
            labels.setdefault(found[0], []).extend(found[1])
    return labels


@contextmanager
def _as(format_name: str, path: Path) -> Iterator[None]:
    """Readers take a file's structure for granted. This says where it is not so."""
    check_size(path, MAX_LABEL_MB)
    start = f"{path}: cannot be read as {format_name}"
    try:
        yield
    except KeyError as error:
        raise InputError(f"{start}: {error} is missing") from None
    except RecursionError:
        raise InputError(f"{start}: values are nested too deeply") from None
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except DefusedXmlException:
        raise InputError(f"{start}: it declares entities, which are not read") from None
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        ParseError,
        OSError,
        Image.DecompressionBombError,
    ) as error:
        raise InputError(f"{start}: {error!s:.200}") from None


def _read_json(path: Path) -> Found:
    with _as("JSON", path):
        document = json.loads(path.read_bytes())
    first = document[0] if isinstance(document, list) and document else document
    keys = set(first) if isinstance(first, dict) else set()
    if keys >= {"data", "annotations"}:
        name, reader = "Label Studio", label_studio.read
    elif keys >= {"annotator", "annotation_id"}:
        raise InputError(f"{path}: is Label Studio's JSON-MIN; export the project as JSON")
    elif keys >= {"images", "annotations"}:
        name, reader = "COCO", coco.read
    elif "shapes" in keys:
        name, reader = "LabelMe", labelme.read
    else:
        return None
    with _as(name, path):
        labels = reader(path, document)
        if not all(isinstance(text, str) for label in labels for text in label.names):
            raise ValueError("an image's name is not text")
    return name, labels


def _read_xml(path: Path) -> Found:
    with _as("XML", path):
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    if root.tag not in ("annotation", "annotations"):
        return None
    name, reader = ("VOC", voc.read) if root.tag == "annotation" else ("CVAT", cvat.read)
    with _as(name, path):
        return name, reader(path, root)


def _read_yolo(path: Path, names_for: Callable[[Path], dict[int, str]]) -> Found:
    if path.stem.lower().startswith(("readme", "licen")) or not yolo.recognises(path):
        return None
    with _as("YOLO", path):
        return "YOLO", yolo.read(path, read_text(path), names_for(path.parent))


def _read_table(path: Path) -> Found:
    table = open_table(path, run_length.COLUMNS)
    if table.find(*run_length.PIXELS) is None:
        return None
    with _as("run-length CSV", path):
        return "run-length CSV", run_length.read(path, table)
