"""Who may call: bearer keys, or without keys anyone but a foreign web page."""

import hmac
import secrets
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from rebalance.errors import shown
from rebalance.jobs import disk
from rebalance.jobs.problems import ServiceError
from rebalance.settings import Settings, key_digest

ANYONE = "anyone"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def needs_key(path: str) -> bool:
    return path.startswith(("/v1/", "/metrics"))


def own_key(data_dir: Path) -> str:
    """The key that the service makes for itself. It is kept, so that it still works after a restart."""
    path = data_dir / "api-key"
    if not path.exists() or not path.read_text().strip():
        disk.write_text(path, secrets.token_urlsafe(32))
    return path.read_text().strip()


class Access:
    def __init__(self, settings: Settings) -> None:
        self._owners = settings.owners()
        self._on_loopback = is_loopback(settings.host)
        self._allowed_hosts = {host.lower() for host in settings.allowed_hosts}

    def owner(self, path: str, headers: Headers) -> str | None:
        """The name that the caller's jobs and datasets are kept under. Raises if the caller is refused."""
        if not self._owners:
            self._refuse_foreign_pages(headers)
            return ANYONE
        if not needs_key(path):
            return None
        scheme, _, key = headers.get("authorization", "").partition(" ")
        # Digests have one length, and each is compared, so the time taken tells nothing.
        digest = key_digest(key.strip().encode("latin-1"))
        matches = [hmac.compare_digest(digest, known) for known in self._owners]
        if scheme.lower() != "bearer" or not any(matches):
            raise ServiceError("unauthorized", "Send a valid key, as the header 'Authorization: Bearer <key>'.")
        return self._owners[digest]

    def _refuse_foreign_pages(self, headers: Headers) -> None:
        """Any page in a browser can post to this machine, or point a name of its own at it."""
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        fix = "Add its name to REBALANCE_ALLOWED_HOSTS, or set REBALANCE_API_KEYS."
        name = _host_name(f"//{host}")
        if self._on_loopback and not is_loopback(name) and name not in self._allowed_hosts:
            raise ServiceError("foreign_host", f"The host {shown(host)} is not this machine. {fix}")
        if origin is None or origin.partition("://")[2].lower() == host.lower():
            return
        if _host_name(origin) not in self._allowed_hosts:
            raise ServiceError("foreign_origin", f"The origin {shown(origin)} is not this service. {fix}")


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
