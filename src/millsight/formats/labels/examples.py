"""Labelled frames, as training and evaluation take them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from millsight.core.errors import ConfigError
from millsight.core.geometry import Box
from millsight.formats.image_names import plain
from millsight.formats.labels.marks import Mark, Mask, Size


@dataclass(frozen=True)
class Example:
    """One frame and its label. No pixels are read until they are asked for."""

    name: str
    """The frame's path below the frames' folder, with forward slashes."""
    path: Path
    size: Size
    group: str | None
    classes: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = field(default=(), repr=False)
    sources: tuple[Path, ...] = ()
    """The files that its label comes from."""

    @property
    def defective(self) -> bool:
        return bool(self.classes)

    @property
    def located(self) -> bool:
        """False if the frame is known to be defective, but not where."""
        return bool(self.marks) or not self.classes

    @property
    def boxed(self) -> bool:
        """Whether any mark is only a box, so that the mask overstates it."""
        return any(mark.boxed for mark in self.marks)

    @property
    def files(self) -> list[Path]:
        return [self.path, *self.sources]

    def mask(self, kind: str | None = None) -> Mask:
        """(rows, columns): where the frame is marked, with any class or with the given one."""
        mask = np.zeros(self.size[::-1], bool)
        for mark in self.marks:
            if kind in (None, mark.kind):
                mark.draw(mask)
        return mask

    def boxes(self) -> list[tuple[str, Box]]:
        """The class and box of each drawn shape, and of each connected region of a mask."""
        return [(mark.kind, box) for mark in self.marks for box in mark.boxes(self.size)]


@dataclass
class Audit:
    """What became of every frame and label."""

    images: int
    formats: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    skipped: int = 0
    """Frames that nobody has judged, or that the index leaves out."""
    unmatched: list[str] = field(default_factory=list)
    """Labels that have no frame."""
    wrong_size: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)
    """Frames that the index calls clean, and that have marks."""

    @property
    def problems(self) -> list[str]:
        """Why each frame that should have been used was not."""
        return [*self.unreadable, *self.wrong_size]

    @property
    def figures(self) -> dict[str, Any]:
        labelled = sum(example.defective for example in self.examples)
        return {
            "images": self.images,
            "labelled": labelled,
            "clean": len(self.examples) - labelled,
            "per_class": dict(sorted(Counter(kind for one in self.examples for kind in one.classes).items())),
            "not_located": sum(not example.located for example in self.examples),
            "groups": len({example.group or (example.name,) for example in self.examples}),
            "skipped": self.skipped,
            "unmatched": len(self.unmatched),
            "wrong_size": len(self.wrong_size),
            "unreadable": len(self.unreadable),
        }

    def __str__(self) -> str:
        figures = self.figures
        per_class = figures.pop("per_class")
        lines = [
            f"Audit ({', '.join(self.formats) or 'no labels'})",
            ", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in figures.items()),
            f"per class: {', '.join(f'{kind}: {count}' for kind, count in per_class.items()) or 'none'}",
        ]
        lists = {
            "labels without a frame": self.unmatched,
            "marked, though the index says clean": self.overruled,
        }
        return "\n  ".join(lines + [f"{what}: {some_of(names)}" for what, names in lists.items() if names])


@dataclass(frozen=True)
class LabelledSet:
    audit: Audit
    files: Sequence[Path]
    """Every file that was read: frames, labels and the index."""

    @property
    def examples(self) -> list[Example]:
        return self.audit.examples

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({kind for example in self.examples for kind in example.classes}))

    def class_named(self, name: str) -> str:
        """The class of that name, in the labels' own spelling."""
        for kind in self.classes:
            if plain(kind) == plain(name):
                return kind
        raise ConfigError(
            f"the labels have no class {name}, only {some_of(self.classes)}; "
            "name the classes in the labelling tool, or in a classes.txt beside the labels"
        )


def some_of(names: Sequence[str], count: int = 3) -> str:
    return ", ".join(names[:count]) + (f" and {len(names) - count} more" if len(names) > count else "")
