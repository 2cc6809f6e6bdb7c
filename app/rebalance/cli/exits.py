"""The one map from an error to the command's message and exit code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from rebalance.cli.terminal import printable
from rebalance.errors import InvalidInputError, RebalanceError, TooLargeError, UnsupportedFormatError, shown

FAILED, WRONG_USE, TABLE_REFUSED, SERVICE_FAILED = 1, 2, 3, 4
WRONG_USE_CODES = ("invalid_field", "unknown_field", "unknown_method", "missing_extra", "wrong_use")


def wrong_use(detail: str) -> InvalidInputError:
    return InvalidInputError("wrong_use", detail)


@contextmanager
def exit_on_error(as_json: bool = False) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has had enough, as `head` does. Typer ends quietly.
    except (RebalanceError, OSError, MemoryError) as error:
        status, code, detail = _explained(error)
        typer.echo(json.dumps({"code": code, "detail": detail}) if as_json else f"Error: {printable(detail)}", err=True)
        raise typer.Exit(status) from None


def _explained(error: Exception) -> tuple[int, str, str]:
    match error:
        case InvalidInputError() if error.code in WRONG_USE_CODES:
            return WRONG_USE, error.code, error.detail
        case InvalidInputError() | TooLargeError() | UnsupportedFormatError():
            return TABLE_REFUSED, error.code, error.detail
        case RebalanceError(code="unauthorized"):
            return SERVICE_FAILED, error.code, "The service wants a valid key. Set REBALANCE_API_KEY."
        case RebalanceError(code="destination_exists"):
            return WRONG_USE, error.code, error.detail
        case RebalanceError():
            return SERVICE_FAILED, error.code, error.detail
        case FileExistsError():
            return WRONG_USE, "file_exists", f"{shown(error.filename, 200)} exists. Add --overwrite to replace it."
        case FileNotFoundError() | IsADirectoryError() | NotADirectoryError() | PermissionError() if error.filename:
            return WRONG_USE, "unusable_path", f"{shown(error.filename, 200)}: {error.strerror}."
        case MemoryError():
            return FAILED, "memory_limit", "The job needs more memory than the machine has free."
    return FAILED, "system_error", str(error)
