import subprocess
import sys

import pytest


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_help_imports_no_large_library():
    run = python(
        "import atexit, sys; from millsight.cli.main import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main(['--help'])"
    )
    assert "Machine vision" in run.stdout
    assert not {"numpy", "pydantic", "cv2", "polars", "rich"} & set(run.stderr.split())


@pytest.mark.parametrize(
    ("missing", "arguments", "extra"),
    [
        (["asyncua", "fastapi", "sqlalchemy", "uvicorn"], ["serve", "--demo"], "plant"),
        (["torch"], ["strip", "adapt", "clip.mp4", "--config", "camera.toml", "--out", "m.zip"], "train"),
    ],
)
def test_a_missing_extra_is_named(missing, arguments, extra):
    run = python(
        f"import sys; sys.modules.update(dict.fromkeys({missing}))\n"
        f"from millsight.cli.main import main; main({arguments})"
    )
    assert run.returncode == 2
    assert run.stderr.count("\n") == 1
    assert f'pip install ".[{extra}]"' in run.stderr
