"""Which class each level of a set's masks stands for, and which is the background."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from millsight.core.errors import InputError
from millsight.formats.labels.class_names import means_nothing, read_colours, read_names
from millsight.formats.labels.marks import DEFAULT_CLASS
from millsight.formats.labels.mask_levels import COLOUR, FAINT, WHITE, Survey, rgb

MAX_MARKED_SHARE = 0.9
"""What covers more of a whole set is more likely its background."""
VOC_BORDER = COLOUR | 0xE0E0C0


def level_classes(surveys: Mapping[Path, Survey], name_file: Path | None) -> dict[int, str]:
    """The class of each level that is not background."""
    counts: Counter[int] = Counter()
    for survey in surveys.values():
        counts.update(survey.counts)
    numbers = _class_numbers(surveys, counts)
    if named := _named_by_colour(counts, name_file) or _named_by_number(numbers, name_file):
        return {level: name for level, name in named.items() if not means_nothing(name)}
    marked_share = sum(counts[level] for level in numbers) / counts.total()
    if marked_share > MAX_MARKED_SHARE and not _are_voc_colours(numbers):
        del numbers[_painted_background(numbers, counts, next(iter(surveys)))]
    if len(set(numbers.values())) == 1:
        return dict.fromkeys(numbers, sole_name(name_file))
    return {level: _number_name(number) for level, number in numbers.items()}


def _number_name(number: int) -> str:
    return str(number) if number < COLOUR else f"#{number - COLOUR:06x}"


def _named_by_colour(levels: Collection[int], name_file: Path | None) -> dict[int, str]:
    names = read_colours(name_file)
    named = {level: names[rgb(level)] for level in levels if rgb(level) in names}
    if not any(named):
        return {}
    black_is_a_mark = means_nothing(named.get(WHITE, DEFAULT_CLASS))
    others = [level for level in levels if level not in (*named, VOC_BORDER) and (level or black_is_a_mark)]
    return named | {level: _number_name(level) if others[1:] else DEFAULT_CLASS for level in others}


def _named_by_number(numbers: Mapping[int, int], name_file: Path | None) -> dict[int, str]:
    """A list of names starts at 0 only if its first is the background's and the numbers allow it."""
    names = read_names(name_file)
    if 0 in names and (not means_nothing(names[0]) or len(names) in numbers.values()):
        names = {number + 1: name for number, name in names.items()}
    known = set(numbers.values()) <= names.keys()
    return {level: names[number] for level, number in numbers.items()} if known else {}


def _painted_background(numbers: Mapping[int, int], counts: Counter[int], mask: Path) -> int:
    """MATLAB's users paint the background as their last class, and leave 0 only where the brush missed."""
    last, commonest = max(numbers, key=numbers.__getitem__), max(numbers, key=counts.__getitem__)
    one_and_two = set(numbers.values()) == {1, 2} and counts[commonest] <= MAX_MARKED_SHARE * counts.total()
    if len(numbers) > 1 and numbers[last] < FAINT and (last == commonest or one_and_two):
        return last
    raise InputError(
        f"{mask}: the masks have almost no black, so their background is unclear; name it in a labelmap.txt "
        f"beside them, with a line such as background:{','.join(map(str, rgb(commonest)))}"
    )


def _class_numbers(surveys: Mapping[Path, Survey], counts: Counter[int]) -> dict[int, int]:
    """Each marked level's class number. A colour that has none stands for itself."""
    numbers = {level: level for level in sorted(counts) if level not in (0, VOC_BORDER)}
    if max(numbers, default=0) >= COLOUR and (places := _palette_places(surveys)):
        return {level: place for level, place in places.items() if place not in (0, WHITE)}
    if _are_voc_colours(numbers):
        return {level: _voc_number(level) for level in numbers}
    if WHITE in numbers and all(level < FAINT or level == WHITE for level in numbers):
        if any(WHITE in survey.counts and len(survey.counts.keys() - {0}) > 1 for survey in surveys.values()):
            del numbers[WHITE]  # among class numbers, 255 is for pixels to ignore
        elif set(numbers) == {1, WHITE}:
            numbers[WHITE] = 1
    return numbers


def _palette_places(surveys: Mapping[Path, Survey]) -> dict[int, int]:
    """Each level's place in the palette, if all masks have the same one and black is no class in it."""
    places: dict[int, int] = {}
    for survey in surveys.values():
        for level in survey.counts:
            place = survey.palette.get(level)
            if place is None or places.setdefault(level, place) != place:
                return {}
    return places if len(set(places.values())) == len(places) and not places.get(0) else {}


def _are_voc_colours(levels: Collection[int]) -> bool:
    channels = {value for level in levels for value in rgb(level)}
    return max(levels, default=0) >= COLOUR and channels <= {0, 64, 128, 192}


def _voc_number(level: int) -> int:
    """VOC's palette deals a class number's bits out to red, green and blue, from their highest bit down."""
    return sum(
        (value >> 7 - turn & 1) << 3 * turn + channel
        for channel, value in enumerate(rgb(level))
        for turn in (0, 1)
    )


def sole_name(name_file: Path | None) -> str:
    names = [name for name in read_names(name_file).values() if not means_nothing(name)]
    return names[0] if len(names) == 1 else DEFAULT_CLASS
