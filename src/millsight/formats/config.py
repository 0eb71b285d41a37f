"""Settings files, in TOML."""

import difflib
import re
import tomllib
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from millsight.core.errors import ConfigError, InputError
from millsight.formats.files import atomic, read_text

MAX_SETTINGS_MB = 1


def read_settings[S: BaseModel](path: Path, cls: type[S]) -> S:
    try:
        text = read_text(path, MAX_SETTINGS_MB)
        values = tomllib.loads(text)
    except InputError as error:
        raise ConfigError(str(error)) from None
    except RecursionError:
        raise ConfigError(f"{path}: values are nested too deeply") from None
    except ValueError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}{_syntax_hint(text, str(error))}") from None
    return parse_settings(values, cls, str(path))


def parse_settings[S: BaseModel](values: Any, cls: type[S], source: str) -> S:
    """Validate `values`, naming each wrong key in one line that starts with `source`."""
    try:
        return cls.model_validate(values)
    except ValidationError as error:
        faults = dict.fromkeys(_describe(fault, cls) for fault in error.errors()[:5])
        raise ConfigError(f"{source}: {'; '.join(faults)}") from None


def write_settings(path: Path, settings: BaseModel) -> None:
    """Write `settings`, keeping the comments and layout of the file that is there."""
    text = settings_toml(settings, read_text(path) if path.is_file() else "")
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def settings_toml(settings: BaseModel, template: str = "") -> str:
    """The values that were set, as TOML laid out like `template`."""
    import tomlkit

    try:
        document = tomlkit.parse(template)
    except ValueError as error:
        raise ConfigError(f"the settings file to update is not valid TOML: {error}") from None
    _update(document, settings.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True))
    return tomlkit.dumps(document)


def _update(table: MutableMapping[str, Any], values: Mapping[str, Any]) -> None:
    import tomlkit

    for key in set(table) - set(values):
        del table[key]
    for key, value in values.items():
        if isinstance(value, dict) and isinstance(table.get(key), MutableMapping):
            _update(table[key], value)
        elif isinstance(value, dict) and set(value) == {"x", "y", "width", "height"}:
            table[key] = tomlkit.inline_table()
            table[key].update(value)
        elif table.get(key) != value:
            table[key] = value


def _describe(fault: Any, cls: type[BaseModel]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"{key} is missing"
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key {key!r}{_nearest_key(str(fault['loc'][-1]), cls)}"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}".removeprefix(": ")
    message = "should be a table" if fault["type"] in ("model_type", "dataclass_type") else fault["msg"]
    value = fault["input"]
    secret = isinstance(value, dict | list) or re.search(
        "://|@|password|secret|token", f"{key} {value}", re.I
    )
    return f"{key}: {message.removeprefix('Input ')}" + ("" if secret else f", not {value!r:.60}")


def _nearest_key(key: str, cls: type[BaseModel]) -> str:
    schema = cls.model_json_schema()
    tables = (schema, *schema.get("$defs", {}).values())
    known = {name for table in tables for name in table.get("properties", ())}
    if key in known:
        return " (it belongs under another [heading])"
    nearest = difflib.get_close_matches(key.lower(), known, 1)
    return f" (did you mean {nearest[0]}?)" if nearest else ""


def _syntax_hint(text: str, message: str) -> str:
    """The line at fault, and the slips that people make in it."""
    place = re.search(r"line (\d+)", message)
    line = text.split("\n")[int(place[1]) - 1 if place else -1].strip()
    key = line.partition("=")[0].strip()
    hints = {
        "\u00a0": "the line has a non-breaking space; type it again",
        r"=\s*-?\d+,\d+\s*(#|$)": "write decimals with a point",
        r"=.*[\u2018\u2019\u201c-\u201e]": "use straight quotes",
        r'=\s*".*\\': "put a Windows path in 'single quotes'",
        r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
        r"=\s*[A-Za-z]": "put text in quotes",
    }
    # Only the key is quoted, as the value may be a password.
    return next((f"; {key}: {hint}" for slip, hint in hints.items() if re.search(slip, line)), "")
