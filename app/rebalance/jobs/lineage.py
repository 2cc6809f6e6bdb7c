"""What a result was made from, so that it can be made again."""

import hashlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from threading import Event
from typing import Any

from rebalance import __version__
from rebalance.core.runtime import Runtime
from rebalance.operations import OPERATIONS, Answer, execute

LINEAGE = "lineage"
READ_BYTES = 1 << 20


def execute_traced(name: str, fields: dict[str, Any], source: Path, result: Path, runtime: Runtime) -> Answer:
    """`execute`, with the lineage among the diagnostics, also those that a table carries."""
    if name not in OPERATIONS:
        return execute(name, fields, source, result, runtime)
    with _hashing(source) as digest:
        stamp = cache(lambda: _stamp(name, fields, digest()))
        answer = execute(name, fields, source, result, runtime, stamp)
        return replace(answer, diagnostics=answer.diagnostics | stamp())


def _stamp(name: str, fields: dict[str, Any], digest: str) -> dict[str, Any]:
    # A default that is sent can mean more than one that is left out, as a chain's `scale` does. So they stay apart.
    defaults = {key: value for key, value in _defaults(name).items() if key not in fields}
    seed = {"seed": defaults.pop("seed")} if "seed" in defaults else {}
    # In one order, so that a result that is made again from them has the same bytes.
    sent = dict(sorted((fields | seed).items()))
    return {LINEAGE: {"input_sha256": digest, "version": __version__, "fields": sent, "defaults": defaults}}


@contextmanager
def _hashing(source: Path) -> Iterator[Callable[[], str]]:
    """A large input is hashed while the job runs."""
    if source.is_file() and source.stat().st_size <= READ_BYTES:  # Quicker than starting a thread.
        yield partial(input_digest, source)
        return
    given_up = Event()
    with ThreadPoolExecutor(1) as beside:
        try:
            yield beside.submit(input_digest, source, given_up.is_set).result
        finally:
            given_up.set()


def input_digest(path: Path, is_given_up: Callable[[], bool] = bool) -> str:
    """A file's SHA-256. A folder's is that of the lines that sha256sum prints for its files, in order of name."""
    digest = hashlib.sha256()
    if path.is_dir():
        for name in sorted(os.fsencode(file.relative_to(path)) for file in path.rglob("*") if file.is_file()):
            digest.update(b"%s  %s\n" % (input_digest(path / os.fsdecode(name), is_given_up).encode(), name))
    else:
        with path.open("rb", buffering=0) as file:
            while not is_given_up() and (chunk := file.read(READ_BYTES)):
                digest.update(chunk)
    return digest.hexdigest()


@cache
def _defaults(name: str) -> dict[str, Any]:
    fields = OPERATIONS[name].params.model_construct()
    return fields.model_dump(mode="json", exclude_none=True, warnings=False)
