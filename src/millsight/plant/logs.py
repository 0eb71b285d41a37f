"""Logs as JSON lines on standard error, with passwords taken out."""

import json
import logging
import re
from datetime import UTC, datetime

_LOGIN = re.compile(r"(?<=://)([^\s:/@]*:)\S*(?=@)")
_KEYED = re.compile(r"""(?i)((?:password|passwd|pwd|secret|token)["']?\s*=\s*)("[^"]*"|'[^']*'|[^\s&;]+)""")

# These report each request or each failed attempt; the links and the store report each change.
_TALKATIVE = ("asyncua", "pymodbus", "snap7", "harvesters", "alembic", "uvicorn.access")


def redact(text: str) -> str:
    return _KEYED.sub(r"\1***", _LOGIN.sub(r"\1***", text))


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "part": record.name,
            "message": redact(record.getMessage()),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(line)


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("millsight").setLevel(logging.INFO)
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(logging.CRITICAL)


def part_log(part: str, **facts: object) -> logging.LoggerAdapter[logging.Logger]:
    """The log of one camera, line or link. `facts` become further keys of each line."""
    return logging.LoggerAdapter(logging.getLogger("millsight.plant"), {"facts": {"part": part, **facts}})
