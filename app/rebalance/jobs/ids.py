"""An id is the time, so that ids sort by age, and then 128 random bits."""

import re
import secrets
import time
from datetime import UTC, datetime, timedelta

ID = re.compile(r"[0-9a-f]{46}")
_EPOCH, _TICK, _TIME_DIGITS = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1), 14


def new_id() -> str:
    return f"{time.time_ns() // 1000:0{_TIME_DIGITS}x}{secrets.token_hex(16)}"


def made_at(id: str) -> datetime:
    return _EPOCH + int(id[:_TIME_DIGITS], 16) * _TICK


def age_seconds(id: str) -> float:
    return time.time() - int(id[:_TIME_DIGITS], 16) / 1e6


def boundary_at(moment: datetime) -> str:
    """It sorts after the ids made before that moment, and before the rest."""
    ticks = min(max((moment - _EPOCH) // _TICK, 0), 16**_TIME_DIGITS - 1)
    return f"{ticks:0{_TIME_DIGITS}x}"
