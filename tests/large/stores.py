"""S3 servers on loopback, and a proxy in front of one that goes wrong on cue."""

import http.client
import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.large.transfers import BUCKET
from tests.loopback import on_loopback
from tests.service.servers import until

# With these and an explicit endpoint, nothing looks for credentials or a region beyond this machine.
AWS_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_ONE_HOP = ("transfer-encoding", "connection")
_REFUSALS = {"denied": (403, "AccessDenied"), "broken": (500, "InternalError"), "throttled": (503, "SlowDown")}


def client_of(endpoint: str):
    config = Config(retries={"total_max_attempts": 1}, request_checksum_calculation="when_required")
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    return boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", config=config, **keys)


@contextmanager
def _serving(command: list[str], folder: Path) -> Iterator[Callable[[], str]]:
    """Gives a function that reads what the server has said."""
    with pytest.MonkeyPatch.context() as patch, (folder / "log").open("wb") as log:
        for name, value in AWS_ENVIRONMENT.items():
            patch.setenv(name, value)
        with subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as process:

            def said() -> str:
                assert process.poll() is None, (folder / "log").read_text()
                return (folder / "log").read_text()

            try:
                yield said
            finally:
                process.kill()


@contextmanager
def moto(folder: Path) -> Iterator[str]:
    with _serving([sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"], folder) as said:
        endpoint = until(lambda: re.search(r"Running on (http://127\.0\.0\.1:\d+)\s", said()))[1]
        client_of(endpoint).create_bucket(Bucket=BUCKET)
        yield endpoint


@contextmanager
def seaweedfs(folder: Path) -> Iterator[str]:
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (weed) is not installed")
    flags = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with ExitStack() as held:
        ports = {flag: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for flag in flags}
    command = ["weed", "server", "-s3", "-ip=127.0.0.1", "-dir=.", "-master.telemetry=false", "-master.peers=none"]
    command += ["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    with _serving([*command, *(f"-{flag}={port}" for flag, port in ports.items())], folder) as said:
        client = client_of(endpoint := f"http://127.0.0.1:{ports['s3.port']}")

        def takes_objects() -> bool:
            said()
            try:
                if not client.list_buckets()["Buckets"]:
                    client.create_bucket(Bucket=BUCKET)
                return bool(client.put_object(Bucket=BUCKET, Key="ready", Body=b"ready" * 1000))
            except (BotoCoreError, ClientError):
                return False

        until(takes_objects)
        yield endpoint


@dataclass
class Proxy:
    url: str = ""
    seen: list[str] = field(default_factory=list)
    # Given a request as "PUT /bucket/key?query", what becomes of it: None, one of the refusals,
    # "lost" (it is carried out, but not answered) or "cut" (half of the answer is sent).
    fault: Callable[[str], str | None] = lambda _: None

    def fail(self, pattern: str, fault: str, *, after: int = 0, times: int = 10**6) -> None:
        script = iter([None] * after + [fault] * times)
        self.fault = lambda request: next(script, None) if re.search(pattern, request) else None


@contextmanager
def faulty_proxy(endpoint: str) -> Iterator[Proxy]:
    proxy = Proxy()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            proxy.seen.append(request := f"{self.command} {self.path}")
            fault, self.close_connection = proxy.fault(request), True
            if fault in _REFUSALS:
                status, code = _REFUSALS[fault]
                content = f"<Error><Code>{code}</Code><Message>On cue</Message></Error>".encode()
                headers = [("Content-Length", str(len(content)))]
            else:
                upstream = http.client.HTTPConnection(endpoint.removeprefix("http://"))
                sent = {name: value for name, value in self.headers.items() if name.lower() != "expect"}
                upstream.request(self.command, self.path, body, sent)
                with upstream.getresponse() as answer:
                    status, content = answer.status, answer.read()
                    headers = [
                        h for h in answer.getheaders() if h[0].lower() not in ("transfer-encoding", "connection")
                    ]
                upstream.close()
            if fault != "lost":
                self.send_response_only(status)
                for header in [*headers, ("Connection", "close")]:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    with on_loopback(Handler) as proxy.url:
        yield proxy
