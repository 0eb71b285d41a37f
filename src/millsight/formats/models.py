"""Model files: a zip of ONNX graphs and a JSON manifest. Nothing in one is ever executed as Python."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from millsight.core.errors import ConfigError, InputError
from millsight.formats.config import parse_settings
from millsight.formats.files import MEGABYTE, atomic, check_size

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import NDArray
    from onnxruntime import InferenceSession

FORMAT = "millsight-model"
FORMAT_VERSION = 2
"""From 2 an edge network may take the empty table too."""
MANIFEST = "manifest.json"
MAX_MODEL_MB = 1000
CPU = "CPUExecutionProvider"
SHIPPED = Path(__file__).parent.parent / "models"


@dataclass(frozen=True)
class Model:
    """A trained method. `manifest` holds its preprocessing, thresholds and training summary."""

    method: str
    manifest: dict[str, Any] = field(repr=False)
    graphs: dict[str, bytes] = field(repr=False)
    provider: str = CPU
    """The ONNX Runtime execution provider. It is not part of the file."""
    _sessions: dict[str, InferenceSession] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.method, self.manifest, self.graphs, self.provider)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the contents, the same however the file was zipped."""
        graphs = {name: hashlib.sha256(graph).hexdigest() for name, graph in self.graphs.items()}
        contents = json.dumps([self.method, self.manifest, graphs], sort_keys=True)
        return hashlib.sha256(contents.encode()).hexdigest()

    def require(self, *methods: str) -> None:
        if self.method not in methods:
            raise ConfigError(f"the model's method is {self.method!r}; this needs {' or '.join(methods)}")

    def settings[S: BaseModel](self, cls: type[S], key: str | None = None) -> S:
        """The manifest, or one table of it, validated."""
        try:
            values = self.manifest if key is None else self.manifest.get(key)
            return parse_settings(values, cls, "the model's manifest is damaged, or from a newer Millsight")
        except ConfigError as error:
            raise InputError(str(error)) from None

    def session(self, name: str) -> InferenceSession:
        """A one-thread session on a graph, made once."""
        if name not in self._sessions:
            self._sessions[name] = self._open_session(name)
        return self._sessions[name]

    def run(self, name: str, array: NDArray[Any]) -> list[NDArray[Any]]:
        """The outputs of a graph that has one input."""
        session = self.session(name)
        return session.run(None, {session.get_inputs()[0].name: array})

    def _open_session(self, name: str) -> InferenceSession:
        import onnxruntime

        if name not in self.graphs:
            raise InputError(f"the model has no {name} network")
        if self.provider not in (available := onnxruntime.get_available_providers()):
            raise ConfigError(f"provider {self.provider} is not installed; there is {', '.join(available)}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            return onnxruntime.InferenceSession(self.graphs[name], options, providers=[self.provider])
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            reason = str(error).splitlines()[0]
            raise InputError(f"the model's {name} network cannot be loaded: {reason}") from None


def read_model(path: Path, provider: str = CPU) -> Model:
    check_size(path, MAX_MODEL_MB)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_MB * MEGABYTE:
                raise InputError(f"{path}: unpacks to more than the limit of {MAX_MODEL_MB} MB")
            manifest = json.loads(archive.read(MANIFEST)) if MANIFEST in archive.namelist() else None
            if not isinstance(manifest, dict) or manifest.pop("format", None) != FORMAT:
                raise InputError(f"{path}: not a Millsight model file")
            if (version := manifest.pop("format_version")) > FORMAT_VERSION:
                raise InputError(
                    f"{path}: made by a newer Millsight (model format {version}, not {FORMAT_VERSION}): "
                    "upgrade to use it"
                )
            graphs = {name: archive.read(f"{name}.onnx") for name in manifest.pop("graphs")}
            return Model(str(manifest.pop("method")), manifest, graphs, provider)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise InputError(f"{path}: damaged, or not a Millsight model file ({error})") from None


def write_model(path: Path, model: Model, inputs: Iterable[Path | None] = ()) -> None:
    """Write `model`. The same model always gives the same bytes."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "method": model.method}
    header["graphs"] = sorted(model.graphs)
    if reserved := header.keys() & model.manifest.keys():
        raise ValueError(f"the manifest may not use the keys {sorted(reserved)}")
    members = {MANIFEST: json.dumps(header | model.manifest, indent=1, allow_nan=False).encode()}
    members |= {f"{name}.onnx": graph for name, graph in sorted(model.graphs.items())}
    with atomic(path, inputs) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)


def shipped_model(name: str, provider: str = CPU) -> Model:
    """One of the models that come with Millsight."""
    return read_model(SHIPPED / f"{name}.zip", provider)
