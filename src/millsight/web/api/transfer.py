"""Pictures, tables and other files, sent and received."""

import io
import tempfile
import zipfile
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from millsight.formats.tables import Columns, write_table


class Jpeg(Response):
    media_type = "image/jpeg"


class Csv(Response):
    media_type = "text/csv"


def csv_download(name: str, columns: Columns, rows: Iterable[Sequence[Any]]) -> Csv:
    with tempfile.TemporaryDirectory() as folder:
        with write_table(Path(folder, name), columns) as write:
            for row in rows:
                write(row)
        return Csv(Path(folder, name).read_bytes(), headers=_attachment(name))


def zip_download(name: str, files: Mapping[str, Path | bytes]) -> StreamingResponse:
    """Sent a file at a time, so that it may be larger than memory."""

    def parts() -> Iterator[bytes]:
        stream = _Parts()
        with zipfile.ZipFile(stream, "w") as archive:
            for member, source in files.items():
                archive.writestr(member, source if isinstance(source, bytes) else source.read_bytes())
                yield stream.take()
        yield stream.take()

    return StreamingResponse(parts(), media_type="application/zip", headers=_attachment(name))


class _Parts(io.RawIOBase):
    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def take(self) -> bytes:
        taken, self._written = bytes(self._written), bytearray()
        return taken


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


async def _upload(request: Request) -> AsyncIterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "upload")).open("wb") as file:
            async for part in request.stream():
                file.write(part)
        yield path


FileName = Annotated[str, Query(min_length=1, max_length=200)]
"""What the sender calls an upload. It is only ever shown, never made a path."""

Upload = Annotated[Path, Depends(_upload)]
"""The request's body, in a file that lasts as long as the request."""
