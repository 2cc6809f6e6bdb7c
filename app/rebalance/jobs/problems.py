"""The one map from an exception to what the caller is told."""

import errno
from http import HTTPStatus

from rebalance.errors import RebalanceError, TooLargeError, UnsupportedFormatError
from rebalance.models.jobs import Problem

STATUS_BY_CODE = {
    "malformed_request": 400,
    "unauthorized": 401,
    "foreign_host": 403,
    "foreign_origin": 403,
    "source_not_allowed": 403,
    "destination_not_allowed": 403,
    "callback_not_allowed": 403,
    "storage_denied": 403,
    "not_found": 404,
    "unknown_method": 404,
    "unknown_job": 404,
    "unknown_dataset": 404,
    "method_not_allowed": 405,
    "upload_stalled": 408,
    "not_ready": 409,
    "job_failed": 409,
    "job_cancelled": 409,
    "destination_exists": 409,
    "result_gone": 410,
    "precondition_failed": 412,
    "upload_too_large": 413,
    "fields_too_large": 413,
    "memory_limit": 413,
    "not_a_form": 415,
    "range_not_satisfiable": 416,
    "input_required": 422,
    "idempotency_key_reused": 422,
    "queue_full": 429,
    "internal_error": 500,
    "worker_crashed": 500,
    "record_damaged": 500,
    "result_damaged": 500,
    "input_lost": 500,
    "storage_failed": 502,
    "warming_up": 503,
    "shutting_down": 503,
    "database_unavailable": 503,
    "storage_unavailable": 503,
    "time_limit": 504,
    "disk_full": 507,
    "quota_exceeded": 507,
}
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class ServiceError(RebalanceError):
    """A refusal by the service itself. Its code is in `STATUS_BY_CODE`."""


class OutageError(ServiceError):
    """The database or the storage does not answer. It may in a moment."""


def problem(code: str, detail: str, status: int | None = None) -> Problem:
    status = status or STATUS_BY_CODE[code]
    # A user's text can hold half of a surrogate pair, which UTF-8 cannot.
    detail = detail.encode(errors="backslashreplace").decode()
    return Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)


def problem_of(error: Exception) -> Problem:
    match error:
        case ServiceError():
            return problem(error.code, error.detail)
        case TooLargeError():
            return problem(error.code, error.detail, 413)
        case UnsupportedFormatError():
            return problem(error.code, error.detail, 415)
        case RebalanceError():
            return problem(error.code, error.detail, 422)
        case MemoryError():
            return problem("memory_limit", "The job needs more memory than the machine has free.")
        case _ if _found_no_room(error):
            return problem("disk_full", "The service's disk is full. Delete jobs or datasets, or try later.")
    return problem("internal_error", "The service failed. Its log has the place, under this request's id.")


def _found_no_room(error: BaseException | None) -> bool:
    """Libraries wrap a failed write in exceptions of their own."""
    if error is None:
        return False
    return (isinstance(error, OSError) and error.errno in NO_ROOM) or _found_no_room(error.__context__)
