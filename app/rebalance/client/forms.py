"""Spells Python values as a form's fields, and streams its file."""

import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from rebalance.calls.calls import OnProgress, given


def form_fields(fields: Mapping[str, Any]) -> dict[str, list[str]]:
    """A list of objects is one JSON text, and any other list repeats its field.

    The values alone decide, since the service may know fields that this version does not. It checks them.
    """
    form = {}
    for name, value in given(fields).items():
        is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping | BaseModel)
        items = to_jsonable_python(list(value) if is_list else [value], fallback=str)
        are_objects = is_list and items and all(isinstance(item, dict) for item in items)
        texts = [items] if are_objects else items
        form[name] = [json.dumps(item) if isinstance(item, dict | list) else str(item) for item in texts]
    return form


class Upload(io.FileIO):
    """A file that tells how much of it has been read. httpx reads it in pieces, and rewinds it for a retry."""

    def __init__(self, path: Path, on_progress: OnProgress | None) -> None:
        super().__init__(path)
        self._size = path.stat().st_size
        self._on_progress = on_progress

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        if self._on_progress and chunk:
            self._on_progress("upload", self.tell() / max(self._size, self.tell()))
        return chunk
