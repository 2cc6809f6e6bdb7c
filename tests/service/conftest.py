import inspect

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


@pytest.fixture(autouse=True)
def no_earlier_jobs(request):
    """A test that looks inside a server counts its jobs and folders, so those of earlier tests must have ended."""
    for name in inspect.signature(request.function).parameters.keys() & {"shared_server", "service"}:
        request.getfixturevalue(name).wait_until_idle()
