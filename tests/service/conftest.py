import pytest

from tests.service.postgres import running_postgres
from tests.service.receivers import receiving


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as started:
        yield started


@pytest.fixture(scope="session")
def receiver():
    with receiving() as started:
        yield started
