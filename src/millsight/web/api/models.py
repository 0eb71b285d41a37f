"""The slab line's models: adding, comparing, using and rolling back."""

import threading
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from fastapi import APIRouter, Body, Query

from millsight.core.errors import InputError, MillsightError
from millsight.formats.models import read_model
from millsight.plant.service import Plant
from millsight.slab.detectors import open_detector
from millsight.store.database import NotFound
from millsight.store.models import Choice, KnownModel
from millsight.store.trials import Standing, Trials
from millsight.web.access import Who
from millsight.web.api.transfer import FileName, Upload


@dataclass(frozen=True)
class ModelList:
    known: dict[str, KnownModel]
    """By digest."""
    thresholds: dict[str, float]
    """Each model's own."""
    in_use: Choice | None
    previous: Choice | None
    """What rolling back would return to."""


def model_routes(plant: Plant, trials: Trials) -> APIRouter:
    routes = APIRouter(prefix="/api/models", tags=["Models"])
    models, changing = plant.store.models, threading.Lock()

    @cache
    def own_threshold(digest: str) -> float:
        return open_detector(read_model(models.path(digest))).threshold

    def put_into_use(uses: tuple[Choice, ...], who: str, verb: str) -> None:
        if plant.slab_line is None:
            raise NotFound("this plant has no slab line")
        choice, before = uses[-1], models.history.uses
        path = models.path(choice.digest)
        models.set_uses(uses)
        try:
            plant.slab_line.use_model(path, choice.threshold)
        except MillsightError:
            models.set_uses(before)
            raise
        name = models.history.known[choice.digest].name
        threshold = choice.threshold or own_threshold(choice.digest)
        plant.store.log_change(who, f"{verb} model {name} ({choice.digest[:8]}) at threshold {threshold:.4g}")

    @routes.get("")
    def model_list() -> ModelList:
        """The models that the plant holds, and the one in use."""
        history = models.history
        in_use, previous, *_ = *history.uses[::-1], None, None
        return ModelList(
            history.known, {digest: own_threshold(digest) for digest in history.known}, in_use, previous
        )

    @routes.post("/file")
    def add(file: Upload, name: FileName, who: Who) -> str:
        """Add the model file that is the request's body, without using it. Gives its digest."""
        try:
            model = read_model(file)
            open_detector(model)
        except MillsightError as error:
            raise InputError(str(error).replace(str(file), name)) from None
        models.add(model, name)
        plant.store.log_change(who, f"Added model {name} ({model.digest[:8]})")
        return model.digest

    @routes.post("/trials", status_code=202)
    def start_trials(digests: Annotated[list[str], Body(embed=True)]) -> None:
        """Inspect the reviewed slabs again with these models, in the background."""
        trials.start(digests)

    @routes.get("/standing")
    def standing(
        digest: Annotated[list[str], Query(max_length=10)], with_exported: bool | None = None
    ) -> Standing:
        """Faults found and false alarms at each threshold, on reviewed slabs that every model has seen."""
        return trials.standing(digest, with_exported)

    @routes.put("/in-use", status_code=204)
    def use(choice: Choice, who: Who) -> None:
        """Use a model and a threshold (null for its own) from the next slab on, and after a restart."""
        with changing:
            if models.history.uses[-1:] != (choice,):
                put_into_use((*models.history.uses, choice), who, "Put into use")

    @routes.post("/roll-back", status_code=204)
    def roll_back(who: Who) -> None:
        """Return to the model and threshold in use before."""
        with changing:
            if len(models.history.uses) < 2:
                raise InputError("there is no earlier model to roll back to")
            put_into_use(models.history.uses[:-1], who, "Rolled back to")

    return routes
