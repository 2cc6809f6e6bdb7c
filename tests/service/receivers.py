"""A receiver of callbacks, on loopback."""

import base64
import hmac
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = b"a secret of thirty-two bytes...."
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"


@dataclass(frozen=True)
class Delivery:
    path: str
    headers: dict[str, str]
    body: bytes

    @property
    def job(self) -> dict:
        return json.loads(self.body)

    def is_signed(self) -> bool:
        """As the Standard Webhooks specification says, and without its library."""
        signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + self.body
        return (
            self.headers["webhook-signature"] == f"v1,{base64.b64encode(hmac.digest(KEY, signed, 'sha256')).decode()}"
        )


@dataclass
class Receiver:
    url: str = ""
    deliveries: list[Delivery] = field(default_factory=list)
    # By path, the statuses of its next answers. After those it answers 204.
    answers: dict[str, list[int]] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, str]:
        return {"allowed_callbacks": f"{self.url}/hooks", "webhook_secret": SECRET}

    def about(self, job_id: str) -> list[Delivery]:
        return [delivery for delivery in self.deliveries if delivery.headers["webhook-id"] == job_id]


@contextmanager
def receiving() -> Iterator[Receiver]:
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(length := int(self.headers["content-length"]))
            if len(body) < length:  # Its sender was killed.
                return
            receiver.deliveries.append(Delivery(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
            self.send_response((receiver.answers.get(self.path) or [204]).pop(0))
            self.send_header("Location", f"{receiver.url}/hooks/moved")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False) as server:
        server.request_queue_size = 256
        server.server_bind()
        server.server_activate()
        receiver.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield receiver
        finally:
            server.shutdown()
