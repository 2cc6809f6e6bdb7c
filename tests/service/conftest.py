import inspect
from pathlib import Path

import pytest

from tests.service.postgres import running_postgres
from tests.service.receivers import receiving


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the marks.
def pytest_collection_modifyitems(items):
    """Tests that share a module's server stay in one process, or each process would start it."""
    for item in items:
        if item.path.parent == Path(__file__).parent and {"service", "pair"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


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
