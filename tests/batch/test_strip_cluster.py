import shutil

from millsight.formats.models import write_model
from tests.strip_footage import CAMERA, colour_model, write_log, write_pass


def test_a_cluster_writes_what_a_local_run_does(millsight, dask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dask.add_worker()
    write_pass(tmp_path / "a.mp4")
    shutil.copy("a.mp4", "b.mp4")
    write_log(tmp_path / "log.csv")
    write_model(tmp_path / "model.zip", colour_model())
    (tmp_path / "camera.toml").write_text(CAMERA)
    measure = "strip", "measure", "a.mp4", "b.mp4", "--signals", "log.csv", "--config", "camera.toml"
    measure += "--model", "model.zip"
    assert millsight(*measure, "--out", "local", "--jobs", 1).status == 0
    assert millsight(*measure, "--out", "cluster", "--scheduler", dask.address).status == 0
    local, cluster = (
        {path.name: path.read_text() for path in (tmp_path / name).iterdir()} for name in ("local", "cluster")
    )
    assert cluster == local
    assert cluster["b.csv"].count(",ok,") == 40
