"""Self-contained HTML pages: text, tables, pictures and plots in one file that needs no network."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from PIL import Image

from millsight.core.errors import ConfigError
from millsight.core.geometry import Picture
from millsight.formats.files import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURE_LIMIT_PX = 1600


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Facts:
    """A row of headline figures: what each one is, and its value."""

    values: dict[str, str]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Illustration:
    """A picture or a plot, from `picture` or `plot`."""

    source: str
    caption: str


@dataclass(frozen=True)
class Gallery:
    """Illustrations side by side."""

    illustrations: Sequence[Illustration]


Block = str | Heading | Facts | Table | Illustration | Gallery
"""A string is a paragraph. All text is escaped."""


def picture(pixels: Picture, caption: str) -> Illustration:
    image = Image.fromarray(pixels)
    image.thumbnail((PICTURE_LIMIT_PX, PICTURE_LIMIT_PX))
    file = io.BytesIO()
    image.save(file, "jpeg", quality=88, subsampling=0)
    return _inline(file, "jpeg", caption)


def new_plot(rows: int = 1, columns: int = 1, height_in: float = 3.0, **options: Any) -> tuple[Figure, Any]:
    """A page-wide figure and its axes, as `Figure.subplots` gives them."""
    from matplotlib.figure import Figure  # It is slow to import, and not every page has a plot.

    figure = Figure(figsize=(10, height_in), dpi=110, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for panel in figure.axes:
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot(figure: Figure, caption: str) -> Illustration:
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": None})
    return _inline(file, "png", caption)


def render_page(title: str, blocks: Iterable[Block]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("millsight.report"), autoescape=True, trim_blocks=True
    )
    kinds = [(type(block).__name__, block) for block in blocks]
    return templates.get_template("page.html").render(title=title, blocks=kinds)


def check_page_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"{path}: a report is a web page: name it .html")


def write_page(path: Path, title: str, blocks: Iterable[Block], inputs: Iterable[Path] = ()) -> None:
    """Write the page, unless that would replace one of `inputs`."""
    check_page_name(path)
    with atomic(path, inputs) as temporary:
        temporary.write_text(render_page(title, blocks), encoding="utf-8", errors="replace")


def _inline(file: io.BytesIO, kind: str, caption: str) -> Illustration:
    return Illustration(f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}", caption)
