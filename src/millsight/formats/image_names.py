"""Telling pictures from other files, and masks from frames, by their names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".tif", ".tiff")
LOSSY_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")
SUBSETS = ("train", "training", "val", "valid", "validation", "test", "testing")
"""Folders that hold someone else's split, and are neither groups nor classes."""

Judge = Callable[[Path], bool | None]

_WORD = "(?:masks?|labels?|gt|ground[_ -]?truth|annotations?)"
_MASK_STEM = re.compile(f"(?:(?:mask|label)[_-](.+))|(?:(.+)[_. -]{_WORD})")
_LABEL_FOLDER = re.compile(
    f"(?:.*[_ -])?{_WORD}|{_WORD}[_ -].*|segmentation(?:class|object).*|pixellabeldata.*", re.IGNORECASE
)
_ROLE_WORD = f"(?:{_WORD}|(?:jpeg)?images?|imgs?|frames|pictures|segmentationclass|pixellabeldata)"
_ROLE = re.compile(f"(?:^|[_ -]){_ROLE_WORD}$|^{_ROLE_WORD}[_ -]")


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".")


def plain(name: str) -> str:
    """A name without what file systems disagree on: letter case and how accents are stored."""
    return unicodedata.normalize("NFC", name).casefold()


def stem_of(name: str) -> str:
    """A plain name without its picture extension, if it has one."""
    return plain(name.rpartition(".")[0] if is_image_name(name) else name)


def frame_stem(mask_name: str) -> str:
    """The stem of the frame that a mask is named after: `a` for `a.png`, `a_mask.png` and `a.jpg.png`."""
    stem = stem_of(mask_name)
    marked = _MASK_STEM.fullmatch(stem)
    return stem_of(marked[1] or marked[2] if marked else stem)


def own_folders(folders: Iterable[str]) -> list[str]:
    """Folders' plain names without the words that only say images or labels: `train` for `train_masks`."""
    return [name for name in map(_without_role, folders) if name not in ("", ".", "..")]


@lru_cache(maxsize=4096)
def _without_role(folder: str) -> str:
    return _ROLE.sub("", plain(folder))


def mostly_masks(suspects: Sequence[Path], looks_like_mask: Judge) -> bool:
    """A few files stand for all, so that an archive need not be decoded. A damaged one has no vote."""
    votes = list(map(looks_like_mask, suspects[:: len(suspects) // 5 + 1]))
    return votes.count(True) >= votes.count(False)


def find_masks(pictures: Sequence[Path], root: Path, looks_like_mask: Judge) -> set[Path]:
    """The masks among the `pictures` under `root`. Names pick the suspects, and their looks decide."""

    @cache
    def in_label_folder(folder: Path) -> bool:
        return any(map(_LABEL_FOLDER.fullmatch, folder.relative_to(root).parts))

    named: dict[Path, list[Path]] = defaultdict(list)
    twins: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for picture in pictures:
        folder, stem = picture.parent, frame_stem(picture.name)
        if in_label_folder(folder) or _MASK_STEM.fullmatch(stem_of(picture.name)):
            named[folder].append(picture)
        else:
            twins[folder, stem].append(picture)
    masks = {
        mask for suspects in named.values() if mostly_masks(suspects, looks_like_mask) for mask in suspects
    }
    for same_name in twins.values():
        if len(same_name) > 1:
            same_name.sort(key=lambda picture: picture.suffix.lower() not in LOSSY_SUFFIXES)
            masks.update(next(([mask] for mask in reversed(same_name) if looks_like_mask(mask)), []))
    return masks
