"""The service's problems as exceptions. Bad input raises what it would raise in this process."""

import httpx
from pydantic import ValidationError

from rebalance.errors import InvalidInputError, RebalanceError, TooLargeError, UnsupportedFormatError, shown
from rebalance.models.jobs import Problem


class ServerError(RebalanceError):
    """The service refused or failed, for a reason other than the table or the fields."""

    def __init__(self, code: str, detail: str, status: int | None = None) -> None:
        super().__init__(code, detail)
        self.status = status


class UnreachableError(ServerError):
    """No answer came, even after the retries."""


_BY_STATUS = {413: TooLargeError, 415: UnsupportedFormatError, 422: InvalidInputError}


def error_of(problem: Problem) -> RebalanceError:
    kind = InvalidInputError if problem.code == "unknown_method" else _BY_STATUS.get(problem.status)
    return kind(problem.code, problem.detail) if kind else ServerError(problem.code, problem.detail, problem.status)


def error_in(response: httpx.Response) -> RebalanceError:
    try:
        return error_of(Problem.model_validate_json(response.read()))
    except ValidationError:
        return unexpected(response)


def unexpected(response: httpx.Response) -> ServerError:
    """An answer that is not the service's own: a proxy's, or another program's at that address."""
    detail = f"The answer is not from a rebalance service. It is {response.status_code}: {shown(response.text, 200)}."
    return ServerError("unexpected_answer", detail, response.status_code)
