import pytest

from millsight.store.settings import StoreSettings
from millsight.store.store import Store


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request):
    url = request.getfixturevalue("postgres").url if request.param == "postgresql" else None
    return StoreSettings(url=url, min_free_gb=0)


@pytest.fixture
def store(tmp_path, settings):
    with Store(tmp_path, settings) as store:
        yield store
