"""The Python client."""

from logitd.client.client import Client
from logitd.client.errors import (
    Conflict,
    InvalidRequest,
    JobFailed,
    LogitdError,
    NotAllowed,
    NotBetter,
    NotFound,
    ProblemError,
    ServerError,
    Unavailable,
    Unreachable,
    WaitTimeout,
)

__all__ = [
    "Client",
    "Conflict",
    "InvalidRequest",
    "JobFailed",
    "LogitdError",
    "NotAllowed",
    "NotBetter",
    "NotFound",
    "ProblemError",
    "ServerError",
    "Unavailable",
    "Unreachable",
    "WaitTimeout",
]
