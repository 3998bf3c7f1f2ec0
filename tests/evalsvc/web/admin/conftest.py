import pytest

from tests.evalsvc.web.admin.visiting import logged_in
from tests.world import populate


@pytest.fixture
def world(api):
    return populate(api)


@pytest.fixture
def owner(api):
    return logged_in("owner")
