import json
import re
import subprocess
import sys

# The demo as installed without extras, with a shorter clip and slab.
SHORT_DEMO = """
import functools, sys
sys.modules.update(dict.fromkeys(["torch", "sklearn", "onnx", "fastapi", "sqlalchemy", "distributed"]))
from millsight.batch import demo
from millsight.cli.main import main
demo.write_trial, demo.SLAB_LENGTH_MM = functools.partial(demo.write_trial, seconds=4.5), 800
main(["demo", "--json"])
"""


def test_the_demo_runs_both_instruments_without_extras_into_one_self_contained_page(tmp_path):
    done = subprocess.run([sys.executable, "-c", SHORT_DEMO], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert figures["strip"]["mae_mm"] < 2
    assert figures["slab"]["verdict"] == "grind"
    assert figures["slab"]["found"] >= 3
    page = (tmp_path / "millsight-demo" / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'(?:src|href)="(.{11})', page)
    assert len(links) >= 10
    assert set(links) == {"data:image/"}
