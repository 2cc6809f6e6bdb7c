"""Logs, as one JSON object a line on standard error. They hold no cell values and no keys."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

_logger = logging.getLogger("rebalance")


def log(event: str, level: int = logging.INFO, /, **fields: object) -> None:
    if _logger.isEnabledFor(level):  # `log` would also walk the stack, for a file and line that nobody reads.
        _logger.handle(_logger.makeRecord(_logger.name, level, "", 0, event, (), None, extra={"fields": fields}))


def trace_of(error: BaseException) -> dict[str, Any]:
    """An exception's type and frames. Its message is left out, since it may quote a cell."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "frames": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line |= trace_of(record.exc_info[1])
        return json.dumps(line)


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    _logger.setLevel(level.upper())
    # The form parser quotes the bytes that it stumbles on.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
