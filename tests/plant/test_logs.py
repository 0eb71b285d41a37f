import json
import logging

import pytest

from millsight.plant.logs import JsonLines, redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://admin:s3cret@cam/1: refused", "rtsp://admin:***@cam/1: refused"),
        ("postgresql://mill:s3@c/r:et@db/mill", "postgresql://mill:***@db/mill"),
        ("rtsp://cam/video?user=a&Password=s3cret&n=1", "rtsp://cam/video?user=a&Password=***&n=1"),
        ("host=db password='s3 cret' port=1", "host=db password=*** port=1"),
        ("opc.tcp://plc:4840: no answer", "opc.tcp://plc:4840: no answer"),
    ],
)
def test_passwords_are_taken_out(text, shown):
    assert redact(text) == shown


def test_an_error_with_a_traceback_is_one_line_without_its_password(caplog):
    try:
        raise ValueError("rtsp://admin:s3cret@cam")
    except ValueError:
        logging.getLogger("millsight").exception("slab %s", 'A"\nB')
    line = JsonLines().format(caplog.records[0])
    assert "\n" not in line
    assert "s3cret" not in line
    assert json.loads(line)["message"] == 'slab A"\nB'
    assert "ValueError" in json.loads(line)["traceback"]
