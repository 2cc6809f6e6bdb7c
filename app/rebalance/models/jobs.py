"""Jobs, datasets, methods and errors, as the service answers with them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Problem(BaseModel):
    """An error, in the form of RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs to test.")
    detail: str = Field(description="What was found, and what fixes it.")


class JobSummary(BaseModel):
    id: str
    operation: str
    status: Status
    progress: float = Field(description="The share of the work that is done, from 0 to 1.")
    stage: str | None = Field(description="What a running job is doing.")
    queue_position: int | None = Field(description="1 for the queued job that has waited longest.")
    attempts: int = Field(description="How often the job has been started.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    error: Problem | None


class JobState(JobSummary):
    diagnostics: dict[str, Any] | None = Field(description="Set once the job has succeeded.")


class JobPage(BaseModel):
    jobs: list[JobSummary]
    next: str | None = Field(description="Send it as `after` for the next page. Null on the last.")


class MethodInfo(BaseModel):
    name: str
    family: str
    summary: str
    params: dict[str, Any] = Field(description="The JSON Schema of the method's fields.")


class MethodList(BaseModel):
    methods: list[MethodInfo]


class Health(BaseModel):
    status: str


class Dataset(BaseModel):
    id: str = Field(description="Send it as `dataset`, in place of `file`.")
    filename: str | None
    size: int = Field(description="In bytes.")
    created_at: datetime
    expires_at: datetime
