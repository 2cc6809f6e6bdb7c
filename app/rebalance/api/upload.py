"""Reads a body as it arrives. Its file goes straight to where it will be used."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qsl

from fastapi import Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from rebalance.errors import InvalidInputError, shown
from rebalance.jobs.problems import ServiceError
from rebalance.jobs.space import UploadMeter
from rebalance.settings import MIB, Settings

# All of a form but its file. It is enough to name every column of the widest table.
MAX_FIELD_BYTES = 4 * MIB


@dataclass
class RequestBody:
    fields: list[tuple[str, str]] = field(default_factory=list)
    values: dict[str, Any] | None = None  # in place of `fields`, if it is JSON
    has_file: bool = False
    filename: str | None = None
    file_bytes: int = 0


def check_before_reading(request: Request, settings: Settings, meter: UploadMeter) -> None:
    length = int(request.headers.get("content-length", 0))
    limit = settings.max_upload_bytes
    # The length includes the fields, so a file just over the limit is caught only as it arrives.
    if length > limit + min(limit, MAX_FIELD_BYTES):
        raise _too_large(limit)
    meter.check(length)


async def read_body(request: Request, destination: Path, settings: Settings, meter: UploadMeter) -> RequestBody:
    media_type, options = parse_options_header(request.headers.get("content-type"))
    try:
        if media_type == b"multipart/form-data" and options.get(b"boundary"):
            return await _read_multipart(request, options[b"boundary"], _Parts(destination, meter), settings)
        if media_type == b"application/x-www-form-urlencoded":  # What most clients send when a form has no file.
            return _urlencoded((await _read_whole(request, settings)).decode())
        if media_type.lower() == b"application/json":
            return RequestBody(values=_json_object(await _read_whole(request, settings)))
    except FormParserError:
        raise ServiceError("malformed_request", "The body is not a well-formed multipart form.") from None
    except UnicodeDecodeError:
        raise InvalidInputError("invalid_field", "A field's name or value is not UTF-8 text.") from None
    raise ServiceError(
        "not_a_form",
        "Send JSON, or multipart/form-data with a boundary, as curl does with -F file=@train.csv.",
    )


async def _read_multipart(request: Request, boundary: bytes, parts: "_Parts", settings: Settings) -> RequestBody:
    parser = MultipartParser(
        boundary,
        {
            "on_header_field": parts.on_header_name,
            "on_header_value": parts.on_header_value,
            "on_header_end": parts.on_header_end,
            "on_headers_finished": parts.on_headers_finished,
            "on_part_data": parts.on_data,
            "on_part_end": parts.on_part_end,
            "on_end": parts.on_end,
        },
    )
    received = 0
    try:
        async for chunk in _chunks(request, settings):
            parser.write(chunk)
            received += len(chunk)
            if parts.form.file_bytes > settings.max_upload_bytes:
                raise _too_large(settings.max_upload_bytes)
            _check_field_bytes(received - parts.form.file_bytes)
    finally:
        parts.close_file()
    if not parts.complete:
        raise ServiceError("malformed_request", "The form ends before its closing boundary.")
    return parts.form


async def _read_whole(request: Request, settings: Settings) -> bytearray:
    body = bytearray()
    async for chunk in _chunks(request, settings):
        body += chunk
        _check_field_bytes(len(body))
    return body


def _urlencoded(text: str) -> RequestBody:
    if text.lstrip().startswith("{"):
        raise ServiceError("not_a_form", "The body is JSON. Say so with 'Content-Type: application/json'.")
    return RequestBody(parse_qsl(text, keep_blank_values=True, errors="strict"))


def _json_object(body: bytearray) -> dict[str, Any]:
    try:
        values = json.loads(body, object_pairs_hook=_without_repeats)
        json.dumps(values, ensure_ascii=False).encode()  # JSON can escape half of a character, which nothing can store.
    except UnicodeEncodeError:
        raise InvalidInputError("invalid_field", "A JSON field holds an escape that is no character.") from None
    except (ValueError, RecursionError) as error:
        raise ServiceError("malformed_request", f"The body is not well-formed JSON: {error}.") from None
    if not isinstance(values, dict):
        raise ServiceError("malformed_request", "The body must be a JSON object, with the fields as its keys.")
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in values:
            raise InvalidInputError("invalid_field", f"The key {shown(name)} is given more than once. Give a list.")
        values[name] = value
    return values


async def _chunks(request: Request, settings: Settings) -> AsyncIterator[bytes]:
    more = True
    while more:
        try:
            async with asyncio.timeout(settings.stall_seconds):
                message = await request.receive()
        except TimeoutError:
            detail = f"Nothing arrived for {settings.stall_seconds:g} seconds (REBALANCE_STALL_SECONDS)."
            raise ServiceError("upload_stalled", detail) from None
        if message["type"] == "http.disconnect":
            raise ServiceError("malformed_request", "The connection closed during the upload.")
        more = message.get("more_body", False)
        yield message.get("body", b"")


class _Parts:
    """The multipart parser's callbacks."""

    def __init__(self, destination: Path, meter: UploadMeter) -> None:
        self.form = RequestBody()
        self.complete = False
        self._destination = destination
        self._meter = meter
        self._header_name = self._header_value = self._disposition = b""
        self._name = ""
        self._value = bytearray()
        self._file: BinaryIO | None = None

    def on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def on_header_end(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            self._disposition = self._header_value
        self._header_name = self._header_value = b""

    def on_headers_finished(self) -> None:
        _, options = parse_options_header(self._disposition)
        self._name, self._disposition = options.get(b"name", b"").decode(), b""
        if self._name != "file":
            return
        if self.form.has_file:
            raise InvalidInputError("invalid_field", "The field 'file' is given more than once.")
        self.form.has_file = True
        self.form.filename = options.get(b"filename", b"").decode(errors="replace")[:255] or None
        self._file = self._destination.open("wb")

    def on_data(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._meter.admit(end - start)
            self.form.file_bytes += self._file.write(memoryview(data)[start:end])
        else:
            self._value += data[start:end]

    def on_part_end(self) -> None:
        if self._file:
            self.close_file()
            self._check_is_file()
        else:
            self.form.fields.append((self._name, self._value.decode()))
            self._value.clear()

    def on_end(self) -> None:
        self.complete = True

    def close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _check_is_file(self) -> None:
        """Tell a file from a form's file input left empty, and from a file's name sent in its place."""
        if self.form.filename or self.form.file_bytes > 255:
            return
        content = self._destination.read_bytes()
        if not content:
            self.form.has_file = False
            self._destination.unlink()
        elif b"\n" not in content:
            raise ServiceError(
                "input_required",
                f"The field 'file' holds the text {shown(content.decode(errors='replace'))}, not a file. "
                "With curl, put @ before the file's name.",
            )


def _check_field_bytes(size: int) -> None:
    if size > MAX_FIELD_BYTES:
        detail = f"The fields are over {MAX_FIELD_BYTES:,} bytes. The table belongs in the field 'file'."
        raise ServiceError("fields_too_large", detail)


def _too_large(limit: int) -> ServiceError:
    return ServiceError(
        "upload_too_large",
        f"The upload is over {limit:,} bytes. Compress it, or raise REBALANCE_MAX_UPLOAD_BYTES.",
    )
