import pytest

from tests.live.driver.scripted import Scripted, boxed


@pytest.fixture
def scripted():
    server = Scripted()
    server.script = {"*": [boxed(5)]}
    yield server
    server.close()
