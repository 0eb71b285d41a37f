"""Slabs, their maps and their review."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import Field
from sqlalchemy import ColumnElement

from millsight.core.errors import InputError
from millsight.core.settings import Settings
from millsight.formats.images import encode_image
from millsight.slab.results import SlabVerdict
from millsight.slab.settings import Face
from millsight.store import history, reviews
from millsight.store.database import NotFound
from millsight.store.evidence import SlabPictures
from millsight.store.history import Slab
from millsight.store.labels import LabelCount, count_labels, export_labels
from millsight.store.reviews import Area, Decision, SlabMap
from millsight.store.schema import slabs
from millsight.store.slab_pixels import area_picture
from millsight.store.store import Store
from millsight.web.access import Who
from millsight.web.api.history import Limit, Searching, export
from millsight.web.api.transfer import Csv, Jpeg, zip_download

PICTURE_PX = 1200
MAX_VIEW_MM = 2000
"""A longer view would decode too many frames to be quick."""

Place = Annotated[float, Field(ge=-1e6, le=1e6)]
Size = Annotated[float, Field(ge=0.1, le=1e5)]


class Rectangle(Settings):
    """On one face: along the slab from its head, and across the line."""

    face: Face
    along_mm: Place
    across_mm: Place
    length_mm: Size
    width_mm: Size

    @property
    def area(self) -> Area:
        return Area(self.face, self.along_mm, self.across_mm, self.length_mm, self.width_mm)


class MissedFault(Rectangle):
    kind: str = Field(min_length=1, max_length=60, pattern=r"^\S(.*\S)?$")


async def _filters(
    verdict: SlabVerdict | None = None, reviewed: bool | None = None
) -> list[ColumnElement[bool]]:
    filters = [slabs.c.verdict == verdict] if verdict else []
    if reviewed is not None:
        filters.append(slabs.c.reviewed_s.is_not(None) if reviewed else slabs.c.reviewed_s.is_(None))
    return filters


Filters = Annotated[list[ColumnElement[bool]], Depends(_filters)]


def slab_routes(store: Store) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["Slabs"])

    @routes.get("/slabs")
    def find(search: Searching, filters: Filters, limit: Limit = 100) -> list[Slab]:
        """Slabs, newest first. `text` is part of a slab's name."""
        return history.find(store.database, Slab, search, limit, *filters)

    @routes.get("/slabs.csv", response_class=Csv)
    def slabs_csv(search: Searching, filters: Filters) -> Csv:
        """The slabs that match, as a table."""
        return export(store, "slabs.csv", Slab, search, *filters)

    @routes.get("/slabs/{key}")
    def slab_map(key: str) -> SlabMap:
        """A slab by its `id`: what each camera saw, what was not inspected, and the faults (`marks`)."""
        return reviews.slab_map(store, key)

    @routes.get("/slabs/{key}/picture", response_class=Jpeg)
    def picture(key: str, view: Annotated[Rectangle, Query()]) -> Jpeg:
        """The pixels of a rectangle, with the head to the left."""
        if max(view.width_mm, view.length_mm) > MAX_VIEW_MM:
            raise InputError(f"length_mm and width_mm may be {MAX_VIEW_MM} at most")
        slab = reviews.slab_map(store, key)
        pixels = area_picture(slab, SlabPictures(store.folder, slab.id), view.area, PICTURE_PX)
        return Jpeg(encode_image(pixels, ".jpg"))

    @routes.get("/slabs/{key}/faults/{number}/crop", response_class=Jpeg)
    def crop(key: str, number: int) -> Jpeg:
        """A fault as its camera saw it. Crops outlast frames."""
        path = SlabPictures(store.folder, history.get(store.database, Slab, key).id).crop_path(number)
        if not path.exists():
            raise NotFound("this fault's crop is not kept")
        return Jpeg(path.read_bytes())

    @routes.put("/slabs/{key}/faults/{number}/decision")
    def decide(
        key: str, number: int, decision: Annotated[Decision | None, Body(embed=True)], who: Who
    ) -> SlabMap:
        """Confirm or reject a fault, or take that back with null. The last decision ends the review."""
        reviews.decide(store, key, number, decision, who)
        return reviews.slab_map(store, key)

    @routes.post("/slabs/{key}/faults")
    def add_fault(key: str, fault: MissedFault, who: Who) -> SlabMap:
        """Add a fault that the model missed."""
        reviews.add_fault(store, key, fault.area, fault.kind, who)
        return reviews.slab_map(store, key)

    @routes.post("/slabs/{key}/review")
    def finish(key: str, who: Who) -> SlabMap:
        """State that a slab has no faults but the confirmed ones."""
        reviews.finish(store, key, who)
        return reviews.slab_map(store, key)

    @routes.get("/labels")
    def label_count() -> LabelCount:
        """How much an export of labels would hold."""
        return count_labels(store)

    @routes.get("/labels.zip", response_class=StreamingResponse)
    def labels(who: Who) -> StreamingResponse:
        """The reviewed frames and their labels, for `slab train images --labels labels.json`."""
        files = export_labels(store)
        store.log_change(who, f"Exported the labels of {len(files) - 1} frames")
        return zip_download("labels.zip", files)

    return routes
