import pytest

from millsight.plant.plc import links


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(links, "RETRY_S", 0.05)
    monkeypatch.setattr(links, "CHECK_HEARTBEAT_S", 0.0)
