"""One S3 server and one service, for the tests that leave both running."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow.fs as pafs
import pytest

from tests.large.stores import moto
from tests.large.transfers import BUCKET, Site
from tests.service.servers import running_server


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    with moto(tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def s3(s3_endpoint: str) -> pafs.FileSystem:
    """The test's own view of the bucket."""
    filesystem = pafs.S3FileSystem(endpoint_override=s3_endpoint, region="us-east-1")
    return pafs.SubTreeFileSystem(BUCKET, filesystem)


@pytest.fixture(scope="session")
def site(tmp_path_factory: pytest.TempPathFactory, s3_endpoint: str, s3: pafs.FileSystem) -> Iterator[Site]:
    """Its data folder lies under both allowed prefixes, which must not make that reachable."""
    root: Path = tmp_path_factory.mktemp("site")
    home = root / "in" / "out" / "service"
    home.mkdir(parents=True)
    settings = {
        "allowed_sources": f"{root}/in, s3://{BUCKET}/in",
        "allowed_destinations": f"{root}/in/out/, s3://{BUCKET}/in/out, s3://no-such-bucket",
        "s3_endpoint": s3_endpoint,
        "s3_region": "us-east-1",
    }
    with running_server(home, **settings) as server:
        yield Site(server, root / "in", root / "in" / "out")
