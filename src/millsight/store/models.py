"""Which slab model is in use, and which were before. Kept in files: a start must not need the database."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat

from millsight.core.errors import InputError
from millsight.core.settings import Settings
from millsight.formats.config import read_settings, settings_toml
from millsight.formats.files import atomic
from millsight.formats.models import Model, read_model, write_model


class Choice(Settings):
    digest: str
    threshold: PositiveFloat | None = None
    """None is the model's own."""


class KnownModel(Settings):
    name: str
    method: str
    at_s: float


class History(Settings):
    """`models/history.toml`."""

    version: Literal[1]
    configured: Choice | None = None
    """What `plant.toml` named at the last start."""
    uses: tuple[Choice, ...] = ()
    """The last is in use, and rolling back removes it."""
    known: dict[str, KnownModel] = Field(default_factory=dict)
    """By digest."""


@dataclass(frozen=True)
class ModelUse:
    path: Path
    threshold: float | None
    digest: str


class Models:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "history.toml"
        self._lock = threading.RLock()
        self.history = read_settings(self._file, History) if self._file.exists() else History(version=1)

    def start(self, path: Path, threshold: float | None) -> ModelUse:
        """What to run: the last choice made on the pages, unless `plant.toml` has changed since."""
        configured = Choice(digest=self.add(read_model(path), path.name), threshold=threshold)
        if configured != self.history.configured:
            self._update(configured=configured, uses=(*self.history.uses, configured))
        choice = self.history.uses[-1]
        return ModelUse(self.path(choice.digest), choice.threshold, choice.digest)

    def add(self, model: Model, name: str) -> str:
        """Keep a copy of a model, and return its digest."""
        with self._lock:
            if not (path := self._folder / f"{model.digest}.zip").exists():
                write_model(path, model)
            if model.digest not in self.history.known:
                known = KnownModel(name=name, method=model.method, at_s=time.time())
                self._update(known=self.history.known | {model.digest: known})
        return model.digest

    def path(self, digest: str) -> Path:
        if digest not in self.history.known:
            raise InputError("there is no such model")
        return self._folder / f"{digest}.zip"

    def set_uses(self, uses: tuple[Choice, ...]) -> None:
        self._update(uses=uses)

    def _update(self, **changes: object) -> None:
        with self._lock:
            history = self.history.model_copy(update=changes)
            with atomic(self._file) as temporary:
                temporary.write_text(settings_toml(history), encoding="utf-8")
            self.history = history
