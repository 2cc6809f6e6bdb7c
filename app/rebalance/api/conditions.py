"""Conditional and partial requests for a result, as RFC 9110 has them in sections 13 and 14."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from starlette.datastructures import Headers

_ONE_RANGE = re.compile(r"bytes=\s*([0-9]{0,30})-([0-9]{0,30})\s*", re.IGNORECASE)


def is_ruled_out(headers: Headers, etag: str, modified: datetime) -> bool:
    """Whether the answer is 412."""
    if tags := _tags(headers, "if-match"):
        return not tags & {"*", etag}
    since = _date(headers.get("if-unmodified-since"))
    return since is not None and modified > since


def is_unchanged(headers: Headers, etag: str, modified: datetime) -> bool:
    """Whether the answer is 304."""
    if tags := _tags(headers, "if-none-match"):
        return bool(tags & {"*", etag, f"W/{etag}"})
    since = _date(headers.get("if-modified-since"))
    return since is not None and modified <= since


def wanted_part(headers: Headers, etag: str, modified: datetime, size: int) -> range | None:
    """None for the whole: a server may ignore several ranges, and must ignore another unit. Empty if none is there."""
    asked, condition = _ONE_RANGE.fullmatch(headers.get("range", "")), headers.get("if-range")
    if not asked or (condition and condition != etag and _date(condition) != modified):
        return None
    first, last = asked.groups()
    if not first:
        return range(max(size - int(last or 0), 0), size)
    return range(int(first), min(int(last) + 1, size) if last else size)


def _tags(headers: Headers, name: str) -> set[str]:
    return {tag.strip() for line in headers.getlist(name) for tag in line.split(",")}


def _date(text: str | None) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text or "")
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
