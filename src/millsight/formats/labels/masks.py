"""Masks. What their levels mean is decided from all of a set's masks together."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from millsight.core.errors import InputError
from millsight.formats.image_names import frame_stem, stem_of
from millsight.formats.images import looks_like_mask
from millsight.formats.labels.class_names import means_nothing, read_colours, read_names
from millsight.formats.labels.marks import DEFAULT_CLASS, Label
from millsight.formats.labels.mask_levels import COLOUR, MAX_CLASS_LEVELS, WHITE, Painted, Survey, rgb

FAINT = 32
"""Greys below this are class numbers or, in a soft mask, noise."""
SAME_PAINT = 48
"""Levels of a soft mask that differ by less in every channel are one paint."""
MAX_MARKED_SHARE = 0.9
"""A class that covers more of a whole set is more likely its background."""
MATLAB_BLANK_SHARE = 0.1
"""MATLAB leaves 0 only where the brush missed."""
VOC_BORDER = COLOUR | 0xE0E0C0

_HINT = "say what each level is in a labelmap.txt beside the masks, with lines such as background:{0},{1},{2}"


def find_masks(pictures: Sequence[Path]) -> list[Label]:
    """A label, not yet read, for each picture that is a mask. A few stand for others named like them."""
    alike = defaultdict(list)
    for path in pictures:
        if not re.search("segmentationobject|visuali[sz]ation", path.parent.name, re.IGNORECASE):
            alike[path.parent, path.suffix, frame_stem(path.name) == stem_of(path.name)].append(path)
    masks = [
        path
        for paths in alike.values()
        if any(map(looks_like_mask, paths[:: len(paths) // 5 + 1]))
        for path in paths
    ]
    return [
        Label(path, [path.name, frame_stem(path.name), re.sub(r"^Label_\d+_", "", path.name)])
        for path in masks
    ]


def interpret(surveys: Mapping[Path, Survey], name_file: Path | None) -> dict[Path, list[Painted]]:
    """The marks of each mask."""
    solid = frozenset().union(*(survey.solid for survey in surveys.values()))
    soft = {path for path, survey in surveys.items() if _is_soft(path, survey, solid)}
    if soft:
        return _soft_marks(surveys, soft, name_file)
    kinds = _kinds(surveys, name_file)
    marks = {}
    for path, survey in surveys.items():
        marks[path] = [
            Painted(kinds[level], path, np.array([level])) for level in survey.counts if level in kinds
        ]
    return marks


def _brightness(level: int) -> int:
    return max(rgb(level))


def _is_soft(path: Path, survey: Survey, solid: frozenset[int]) -> bool:
    """Whether the levels include the steps of blurred edges, or JPEG's noise."""
    peak = max(map(_brightness, survey.counts))
    if peak < FAINT:
        if survey.lossy and peak:
            raise InputError(f"{path}: class numbers do not survive JPEG; save the masks as PNG")
        return False
    steps = [level for level in survey.counts if FAINT <= _brightness(level) < peak and level not in solid]
    thin_colours = (
        len(survey.counts) < 8 and len({tuple(np.sign(rgb(level))) for level in survey.counts if level}) > 1
    )
    return survey.lossy or len(survey.counts) > MAX_CLASS_LEVELS or (bool(steps) and not thin_colours)


def _soft_marks(
    surveys: Mapping[Path, Survey], soft: set[Path], name_file: Path | None
) -> dict[Path, list[Painted]]:
    """One class, whose border is where a mask falls to half its peak."""
    kind = _sole_name(name_file)
    marks: dict[Path, list[Painted]] = {}
    paints: set[int] = set()
    shares: Counter[bool] = Counter()
    for path, survey in surveys.items():
        peak = max(map(_brightness, survey.counts))
        levels = [
            level for level in survey.counts if (_brightness(level) > peak / 2 if path in soft else level)
        ]
        area = sum(survey.counts[level] for level in levels)
        shares.update({True: area, False: sum(survey.counts.values()) - area})
        paints.update(
            level
            for level in survey.solid
            if _brightness(level) >= FAINT and survey.counts[level] > area / 10
        )
        if paints and np.ptp([rgb(level) for level in paints], axis=0).max() > SAME_PAINT:
            raise InputError(
                f"{min(soft)}: the masks have several classes and soft edges, whose class is unclear; "
                "save them as PNG without smoothing, or each class in a folder of its own"
            )
        marks[path] = [Painted(kind, path, np.array(levels))] if levels else []
    if shares[True] > MAX_MARKED_SHARE * shares.total():
        raise InputError(
            f"{min(soft)}: the masks are nearly all marked; if their background is white, invert them"
        )
    return marks


def _kinds(surveys: Mapping[Path, Survey], name_file: Path | None) -> dict[int, str]:
    """The class of each level that is not background."""
    counts: Counter[int] = Counter()
    for survey in surveys.values():
        counts.update(survey.counts)
    by_colour = read_colours(name_file)
    if by_colour and all(rgb(level) in by_colour for level in counts if level not in (0, VOC_BORDER)):
        named = {
            level: by_colour.get(
                rgb(level),
                "background"
                if level or (WHITE,) * 3 not in by_colour or not means_nothing(by_colour[WHITE, WHITE, WHITE])
                else DEFAULT_CLASS,
            )
            for level in counts
        }
        return {level: name for level, name in named.items() if not means_nothing(name)}
    numbers = _class_numbers(surveys, counts)
    names = read_names(name_file)
    if len(numbers) > 1 or not numbers.keys() <= {WHITE}:
        if 0 in names and (not means_nothing(names[0]) or max(numbers.values()) == len(names)):
            names = {number + 1: name for number, name in names.items()}
        if set(numbers.values()) <= names.keys():
            return {
                level: names[number] for level, number in numbers.items() if not means_nothing(names[number])
            }
    blank = counts.total() - sum(counts[level] for level in numbers)
    if blank < MATLAB_BLANK_SHARE * counts.total():
        commonest = max(numbers, key=counts.__getitem__)
        if set(numbers.values()) != {1, 2} or (
            numbers[commonest] == 1 and counts[commonest] > MAX_MARKED_SHARE * counts.total()
        ):
            raise InputError(
                f"{next(iter(surveys))}: the masks have almost no black, so their background is unclear; "
                f"{_HINT.format(*rgb(commonest))}"
            )
        numbers = {level: number for level, number in numbers.items() if number == 1}
    if len(set(numbers.values())) == 1:
        return dict.fromkeys(numbers, _sole_name(name_file))
    return {level: str(n) if n < COLOUR else f"#{n - COLOUR:06x}" for level, n in numbers.items()}


def _class_numbers(surveys: Mapping[Path, Survey], counts: Counter[int]) -> dict[int, int]:
    """Each marked level's class number. A colour that has none stands for itself."""
    numbers = {level: level for level in sorted(counts) if level not in (0, VOC_BORDER)}
    places = {(level, survey.palette.get(level)) for survey in surveys.values() for level in survey.counts}
    colours = [level for level in numbers if level >= COLOUR]
    if (
        colours
        and len(places) == len(counts) == len({place for _, place in places} - {None})
        and (0 not in counts or (0, 0) in places)
    ):
        return {level: place for level, place in places if place and place != WHITE}
    if colours and all(set(rgb(level)) <= {0, 64, 128, 192} for level in numbers):
        return {level: _voc_number(level) for level in numbers}
    if WHITE in numbers and all(level < FAINT or level == WHITE for level in numbers):
        if any(WHITE in survey.counts and len(survey.counts.keys() - {0}) > 1 for survey in surveys.values()):
            del numbers[WHITE]  # among class numbers, 255 is for pixels to ignore
        elif set(numbers) == {1, WHITE}:
            numbers[WHITE] = 1
    return numbers


def _voc_number(level: int) -> int:
    """VOC's palette deals a class number's bits out to red, green and blue, from their highest bit down."""
    return sum(
        (value >> 7 - turn & 1) << 3 * turn + channel
        for channel, value in enumerate(rgb(level))
        for turn in (0, 1)
    )


def _sole_name(name_file: Path | None) -> str:
    names = [name for name in read_names(name_file).values() if not means_nothing(name)]
    return names[0] if len(names) == 1 else DEFAULT_CLASS
