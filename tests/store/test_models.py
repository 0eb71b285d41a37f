from millsight.formats.models import Model, read_model, write_model
from millsight.store.models import Choice, Models


def test_a_choice_made_on_the_pages_lasts_until_the_plant_file_changes(tmp_path):
    first, second = (Model("network", {"threshold": threshold}, {}) for threshold in (0.3, 0.6))
    write_model(configured := tmp_path / "first.zip", first)
    models = Models(tmp_path / "models")
    assert models.start(configured, None).digest == first.digest
    chosen = Choice(digest=models.add(second, '../"new"\n.zip'), threshold=0.7)
    models.set_uses((*models.history.uses, chosen))

    use = Models(tmp_path / "models").start(configured, None)
    assert (read_model(use.path), use.threshold, use.path.parent) == (second, 0.7, tmp_path / "models")
    use = Models(tmp_path / "models").start(configured, 0.4)
    assert (use.digest, use.threshold) == (first.digest, 0.4)
