"""Errors as callers see them: RFC 9457 problems with a stable code."""

from typing import Literal, Self, get_args

from pydantic import BaseModel, Field

Code = Literal[
    "malformed_request",
    "unauthorized",
    "forbidden",
    "not_found",
    "method_not_allowed",
    "not_acceptable",
    "request_timeout",
    "in_use",
    "alias_moved",
    "job_finished",
    "job_cancelled",
    "no_baseline",
    "too_large",
    "unsupported_media_type",
    "invalid_parameter",
    "unknown_parameter",
    "unknown_column",
    "unreadable_file",
    "ambiguous_file",
    "invalid_cell",
    "missing_value",
    "missing_feature",
    "invalid_target",
    "no_features",
    "limit_exceeded",
    "diverged",
    "out_of_memory",
    "out_of_time",
    "not_exportable",
    "invalid_model",
    "newer_version",
    "idempotency_mismatch",
    "queue_full",
    "internal_error",
    "worker_lost",
    "misconfigured",
    "damaged_dataset",
    "unavailable",
    "storage_full",
]

CODES: dict[Code, tuple[int, str]] = {
    "malformed_request": (400, "The request cannot be parsed"),
    "unauthorized": (401, "A valid key is required"),
    "forbidden": (403, "The key's scope or the request's origin does not allow this"),
    "not_found": (404, "No such item"),
    "method_not_allowed": (405, "The route does not take this method"),
    "not_acceptable": (406, "The route cannot answer in the format asked for"),
    "request_timeout": (408, "The request stopped arriving"),
    "in_use": (409, "The item is in use"),
    "alias_moved": (409, "The alias does not name the expected version"),
    "job_finished": (409, "The job has already ended"),
    "job_cancelled": (409, "The job was cancelled"),
    "no_baseline": (409, "The model has no baseline to measure drift against"),
    "too_large": (413, "The request is larger than a limit allows"),
    "unsupported_media_type": (415, "The route does not take this content type"),
    "invalid_parameter": (422, "A parameter's value is not accepted"),
    "unknown_parameter": (422, "No such parameter"),
    "unknown_column": (422, "The table has no such column"),
    "unreadable_file": (422, "The file cannot be read as a table"),
    "ambiguous_file": (422, "The file can be read in more than one way"),
    "invalid_cell": (422, "A cell does not fit its column's type"),
    "missing_value": (422, "A cell is empty where a value is required"),
    "missing_feature": (422, "A feature of the model is absent"),
    "invalid_target": (422, "The target cannot be used as classes"),
    "no_features": (422, "No column can be used as a feature"),
    "limit_exceeded": (422, "The table or model is past a limit"),
    "diverged": (422, "The solver diverged"),
    "out_of_memory": (422, "The work needed more memory than it may use"),
    "out_of_time": (422, "The work needed more time than it may use"),
    "not_exportable": (422, "The format cannot express this model"),
    "invalid_model": (422, "The document is not a logitd model"),
    "newer_version": (422, "A newer logitd made this"),
    "idempotency_mismatch": (422, "The idempotency key was used for another request"),
    "queue_full": (429, "Too many jobs are queued"),
    "internal_error": (500, "A fault in logitd"),
    "worker_lost": (500, "Every attempt at the job lost its worker"),
    "misconfigured": (500, "The server's storage is set up wrongly"),
    "damaged_dataset": (500, "A stored dataset is damaged"),
    "unavailable": (503, "The database or the file store is away, or the server is too busy"),
    "storage_full": (507, "The disk is full"),
}
assert set(CODES) == set(get_args(Code))


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable; match on this.")
    detail: str = Field(description="What was wrong, and what to send instead.")
    row: int | None = Field(None, description="The data row at fault, counted from 1.")
    column: str | None = None
    field: str | None = Field(None, description="The parameter to change, where one is at fault.")
    job: str | None = Field(None, description="The job that ended with this problem.")

    @classmethod
    def of(cls, code: Code, detail: str, row: int | None = None, column: str | None = None) -> Self:
        status, title = CODES[code]
        return cls(title=title, status=status, code=code, detail=detail, row=row, column=column)
