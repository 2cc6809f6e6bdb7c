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


class Callback(BaseModel):
    url: str
    status: Literal["pending", "delivered", "failed"] = "pending"
    attempts: int = Field(0, description="How often it has been sent.")
    last_attempt_at: datetime | None = None
    last_error: str | None = Field(None, description="Why the last try failed.")
    next_attempt_at: datetime | None = None


class Lineage(BaseModel):
    """With this version, the same input and these fields make the same result."""

    input_sha256: str
    version: str
    fields: dict[str, Any] = Field(description="Those that were sent, and the seed. They serve as a JSON body.")
    defaults: dict[str, Any] = Field(description="What the other fields default to in that version.")


class JobSummary(BaseModel):
    id: str
    operation: str
    status: Status
    progress: float = Field(description="The share of the work that is done, from 0 to 1.")
    stage: str | None = Field(description="What a running job is doing.")
    queue_position: int | None = Field(description="1 for the caller's queued job that has waited longest.")
    attempts: int = Field(description="How often the job has been started.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    error: Problem | None
    callback: Callback | None = Field(None, description="The delivery to `callback_url`, if one was given.")


class JobState(JobSummary):
    diagnostics: dict[str, Any] | None = Field(description="Set once the job has succeeded.")
    lineage: Lineage | None = Field(None, description="Set once the job has succeeded.")


class JobPage(BaseModel):
    jobs: list[JobSummary]
    next: str | None = Field(description="Send it as `after` for the next page. Null on the last.")


class MethodInfo(BaseModel):
    name: str
    family: str
    summary: str
    tasks: list[str] = Field(description="The targets that it suits: classification, regression, multilabel.")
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


class DatasetPage(BaseModel):
    datasets: list[Dataset]
    next: str | None = Field(description="Send it as `after` for the next page. Null on the last.")
