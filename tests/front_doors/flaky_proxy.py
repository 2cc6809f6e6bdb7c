"""A proxy in front of a test server that goes wrong on cue."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

import httpx

from tests.loopback import on_loopback


@dataclass
class Proxy:
    # By a path's ending, what happens to its next requests: "busy", "lost" (the answer is), "cut" or "foreign".
    faults: dict[str, list[str]]
    url: str = ""
    seen: list[httpx.Request] = field(default_factory=list)

    def next_fault(self, path: str) -> str | None:
        return next((left.pop(0) for ending, left in self.faults.items() if path.endswith(ending) and left), None)


@contextmanager
def flaky_proxy(upstream: httpx.Client, faults: dict[str, list[str]]) -> Iterator[Proxy]:
    proxy = Proxy(faults)

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = upstream.build_request(self.command, self.path, headers=dict(self.headers), content=body)
            proxy.seen.append(request)
            fault = proxy.next_fault(self.path)
            if fault == "busy":
                problem = {"title": "Too Many Requests", "status": 429, "code": "queue_full", "detail": "Try later."}
                answer = httpx.Response(429, json=problem, headers={"Retry-After": "7"})
            else:
                answer = httpx.Response(200, html="<p>Sign in</p>") if fault == "foreign" else upstream.send(request)
            if fault != "lost":
                self.send_response_only(answer.status_code)
                for header in answer.headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer.content[:1000] if fault == "cut" else answer.content)

        do_GET = do_POST = do_DELETE = relay

    with on_loopback(Handler) as proxy.url:
        yield proxy
