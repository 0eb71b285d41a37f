import pytest

from millsight.core.errors import ConfigError
from millsight.core.geometry import Box, Side
from millsight.core.settings import Settings
from millsight.formats.config import read_settings, write_settings


class Camera(Settings):
    mm_per_px: float
    side: Side = Side.TOP
    roi: Box | None = None


class File(Settings):
    strip: Camera


def test_a_file_from_notepad_reads_like_a_clean_one(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf[strip]\r\n\tmm_per_px = 2.5  # mm\r\n")
    assert read_settings(tmp_path / "a.toml", File).strip.mm_per_px == 2.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[strip]\nmm_per_px = 2,5", "write decimals with a point"),
        ("[strip]\nmm_per_px = 2\nside = top", "put text in quotes"),
        ("[strip]\nmm_per_px = 2\nside = \u201ctop\u201d", "straight quotes"),
        ("[strip]\nmm_per_px =\u00a02", "non-breaking space"),
        ('[strip]\nside = "C:\\Users\\x"', "single quotes"),
        ("[strip]\nmm_per_pix = 2", "did you mean mm_per_px"),
        ("mm_per_px = 2\n[strip]", "belongs under another"),
        ("[strip]\nmm_per_px = nan", "strip.mm_per_px: should be a finite number"),
        ("", "strip is missing"),
        pytest.param("a = " + "[" * 100_000, "nested|not valid TOML", id="deep"),
        pytest.param("#" * 2_000_000, "past the limit of 1 MB", id="large"),
    ],
)
def test_a_slip_gets_one_line_that_names_it(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text, encoding="utf-8")
    with pytest.raises(ConfigError, match=cause) as refusal:
        read_settings(tmp_path / "a.toml", File)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "line", ['strip = "rtsp://admin:hunter2@cam"', 'strip = [{ key = "hunter2" }]', "strip = hunter2"]
)
def test_a_refusal_does_not_repeat_a_password(tmp_path, line):
    (tmp_path / "a.toml").write_text(line)
    with pytest.raises(ConfigError, match="strip") as refusal:
        read_settings(tmp_path / "a.toml", File)
    assert "hunter2" not in str(refusal.value)


def test_writing_keeps_the_users_comments(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text("# Stand F4\n[strip]\nmm_per_px = 2.5 # from the roll\n")
    changed = File(strip=Camera(mm_per_px=3, roi=Box(1, 2, 3, 4)))
    write_settings(path, changed)
    assert read_settings(path, File) == changed
    assert "# Stand F4" in path.read_text() and "# from the roll" in path.read_text()
