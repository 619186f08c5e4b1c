import pytest

from tests.live.driver.scripted import Scripted, boxed
from tests.live.run.in_process import ask_policies_directly


@pytest.fixture
def scripted(monkeypatch):
    ask_policies_directly(monkeypatch)
    server = Scripted()
    server.script = {"*": [boxed(5)]}
    yield server
    server.close()
