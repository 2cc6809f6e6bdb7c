"""Logs, as one JSON object a line on standard error. They hold no cell values and no keys."""

import json
import logging
import os
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

_logger = logging.getLogger("rebalance")


def log(event: str, level: int = logging.INFO, /, **fields: object) -> None:
    """Straight to the descriptor, since `logging`'s records and handlers cost more than the line does."""
    if _logger.isEnabledFor(level):
        with suppress(OSError):
            os.write(2, _line(level, event, fields).encode() + b"\n")


def trace_of(error: BaseException) -> dict[str, Any]:
    """An exception's type and frames. Its message is left out, since it may quote a cell."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "frames": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }


def _line(level: int, event: str, fields: dict[str, object]) -> str:
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    return json.dumps({"time": time, "level": logging.getLevelName(level).lower(), "event": event, **fields})


class JsonFormatter(logging.Formatter):
    """For what libraries log."""

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        return _line(record.levelno, record.getMessage().strip(), trace_of(error) if error else {})


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    _logger.setLevel(level.upper())
    # The form parser quotes the bytes that it stumbles on.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
