"""What a list of jobs or datasets may be asked. An unknown parameter is refused, since it would filter nothing."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from rebalance.api.gate import Caller
from rebalance.jobs import ids
from rebalance.jobs.records import PageFilter
from rebalance.models.jobs import Status
from rebalance.operations import OPERATIONS


def _time_text(text: str) -> str:
    """Pydantic would take 2027 for seconds since 1970. An offset's + that was not escaped arrives as a space."""
    if not re.match("[0-9]{4}-", text):
        raise ValueError("give it as 2027-01-31T12:00:00Z")
    return re.sub(r"(:[0-9.]+) ([0-9]{2}:?[0-9]{2})$", r"\1+\2", text)


def _known_operation(name: str) -> str:
    if name not in OPERATIONS:
        raise ValueError("give a route after /v1/, such as resample/smote or diagnose")
    return name


Moment = Annotated[
    datetime, BeforeValidator(_time_text), AfterValidator(lambda at: at.replace(tzinfo=at.tzinfo or UTC))
]


class PageQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(50, ge=1, le=200)
    after: str = Field("", pattern="^[0-9a-f]*$", description="The `next` of the page before.")
    created_after: Moment | None = Field(None, description="As in RFC 3339; in UTC if it has no offset.")
    created_before: Moment | None = None

    def page_filter(self, caller: Caller) -> PageFilter:
        """It asks for one more than the page, to learn whether there is another."""
        before = ids.boundary_at(self.created_before) if self.created_before else None
        return PageFilter(
            caller.owner,
            self.limit + 1,
            caller.service.store.kept_since(),
            below=min(filter(None, [self.after, before]), default=None),
            # Every id of that very moment sorts before this.
            above=ids.boundary_at(self.created_after) + "g" if self.created_after else None,
        )

    def next_after(self, found: list[str]) -> str | None:
        return found[self.limit - 1] if len(found) > self.limit else None


class JobQuery(PageQuery):
    status: list[Status] = Field([], description="Repeat it for several.")
    operation: list[Annotated[str, AfterValidator(_known_operation)]] = Field(
        [], description="A route after /v1/, such as resample/smote. Repeat it for several."
    )
